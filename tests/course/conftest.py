from tests.annotate.driving import jupyterlab, page

__all__ = ["jupyterlab", "page"]
