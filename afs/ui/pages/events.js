// Keeps a click from being lost, or from overtaking an upload.
{
  // Gradio answers all of a page's events on one stream, and ends it with "close_stream" once none is left. An event
  // that joins while that message is on its way gets no answer, and its button stays dead. So this counts the events,
  // and continues the stream on a new connection while any is open.
  const plainFetch = window.fetch.bind(window);
  const { dataset } = document.documentElement;
  const count = (change) => (dataset.openEvents = Math.max(Number(dataset.openEvents ?? 0) + change, 0));

  const join = async (...request) => {
    let response;
    count(1);
    try {
      return (response = await plainFetch(...request));
    } finally {
      if (!response?.ok) count(-1);
    }
  };

  const relay = async (response, reconnect, send) => {
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let [unfinished, isCutShort] = ["", false];
    for (let part; !(part = await reader.read()).done; ) {
      const messages = (unfinished + part.value).split("\n\n");
      unfinished = messages.pop();
      for (const message of messages) {
        const { msg } = JSON.parse(message.slice("data:".length));
        if (msg === "process_completed") count(-1);
        isCutShort = msg === "close_stream" && dataset.openEvents > 0;
        if (!isCutShort) send(`${message}\n\n`);
      }
    }
    if (isCutShort) await relay(await reconnect(), reconnect, send);
  };

  const stream = async (...request) => {
    const connect = () => plainFetch(...request);
    const response = await connect();
    if (!response.ok) return response;
    const start = async (body) => {
      await relay(response, connect, (text) => body.enqueue(new TextEncoder().encode(text)));
      body.close();
    };
    return new Response(new ReadableStream({ start }), response);
  };

  window.fetch = (resource, options) => {
    const route = String(resource.url ?? resource).match(/\/gradio_api\/queue\/(join|data)\b/)?.[1];
    return ({ join, data: stream }[route] ?? plainFetch)(resource, options);
  };

  // An upload box shows a file from the first byte until the server has checked it. A job must not start without it.
  new MutationObserver(() => {
    const isReceiving = Boolean(document.querySelector(".receives :is(.uploading, .file-preview)"));
    for (const button of document.querySelectorAll("button.needs-files")) button.disabled = isReceiving;
  }).observe(document, { childList: true, subtree: true });
}
