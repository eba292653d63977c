"""The project's own routes: the page's, and those for whoever runs the server."""
