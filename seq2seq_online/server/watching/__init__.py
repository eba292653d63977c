"""Learning what translators confirm in the project files of their own tools."""
