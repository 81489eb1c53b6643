// A notebook's output. It posts the content height to the parent window, through the message port that notebook.html transfers.

document.body.classList.add("embedded");
new EventExplorer({ defaultView: "text" }).showDocuments(records);
addEventListener("message", ({ ports: [port] }) => {
  const postHeight = () => port?.postMessage(Math.ceil(document.body.getBoundingClientRect().height));
  new ResizeObserver(postHeight).observe(document.body);
  postHeight();
});
