"""The Gradio app: its pages, and the jobs and visitors' files behind them."""
