"""The Gradio app, one module a page."""
