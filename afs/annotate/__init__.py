"""AST labels, their formats, and the polygon editor."""
