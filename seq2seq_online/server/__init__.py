"""The HTTP routes that CAT tools speak, and the post-editing page. Needs the extra `server`.

`app.py` sends a request through `incoming/` to a route in `dialects/` (other tools' APIs) or in
`routes/` (our own). The route queues its work in `lanes.py`. That work is one of `actions.py`, or a
method of one of the objects in `services.py`, whose classes are in `store/` and `editing/`.
"""
