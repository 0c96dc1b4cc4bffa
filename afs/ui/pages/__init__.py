"""The Swap, Compare, Annotate and Verify pages, made of Gradio's components and events."""
