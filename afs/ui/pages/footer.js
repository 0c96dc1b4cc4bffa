// The footer alone, for a page that has a Gradio component above it.

start(() => {});
