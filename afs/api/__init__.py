"""The Python API. `afs` exports its names, and docs/api.md is the reference."""
