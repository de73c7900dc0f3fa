"""Word documents as markdown, and markdown edits as patches to the original file.

`read` turns a `package` into the blocks of `model`; `render` writes those as markdown and `parse`
reads markdown back into the same blocks. `patch` compares the two and changes only what differs.
"""
