"""Files in one language, whose translation is another file: an app's resources, and documents.

Each format is one module with `parse(content, path)`, which gives an `outline.Outline`, and one
line in `formats.kinds.MONOLINGUAL`. All else is shared, and works by splicing the file's own text.
"""
