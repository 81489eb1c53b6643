// The form of the server's page. The API key is read from its input field and is never persisted.

const EXAMPLE_BODY = '{"id": "a1", "text": "Two suspects were arrested after the attack."}';
const explorer = new EventExplorer({ defaultView: "both" });
let latestRequest = null;

const getApiKey = () => getElement("api-key").value.trim();

async function requestJson(url, options = {}) {
  const apiKey = getApiKey();
  const headers = { "Content-Type": "application/json", ...(apiKey && { Authorization: `Bearer ${apiKey}` }) };
  const response = await fetch(url, { ...options, headers }).catch(() => {
    throw new Error("The server is unreachable. Check that it is running, and try again.");
  });
  if (response.ok) return { body: await response.json(), headers: response.headers };
  if (response.status === 401) {
    getElement("api-key-label").hidden = false;
    renderCurlExample();
    const message = apiKey ? "The server rejected this API key." : "This server requires an API key. Enter it above.";
    throw Object.assign(new Error(message), { isUnauthorized: true });
  }
  const { detail } = (await response.json().catch(() => null)) ?? {};
  throw new Error(typeof detail === "string" ? detail : `The server responded with status ${response.status}.`);
}

/** The example names the environment variable, never the key itself. */
function renderCurlExample() {
  const url = new URL("detect", location.origin + location.pathname).href;
  const lines = [
    `curl '${url.replaceAll("'", "%27")}'`,
    "-H 'Content-Type: application/json'",
    !getElement("api-key-label").hidden && '-H "Authorization: Bearer $DOCEVENT_API_KEY"',
    `-d '${EXAMPLE_BODY}'`,
  ];
  getElement("curl-example").textContent = lines.filter(Boolean).join(" \\\n  ");
}

function formatLanguage(code) {
  return /^[a-z]{2,3}$/.test(code) ? new Intl.DisplayNames("en", { type: "language" }).of(code) : code;
}

function renderModel({ name, purpose, languages, tasks, types, roles, realis }) {
  setChildren(getElement("model-summary"), [createElement("b", {}, name ? `Model: ${name}.` : "Unnamed model"), ` ${purpose ?? ""}`]);
  const lists = { Language: languages?.map(formatLanguage) ?? ["not recorded"], Tasks: tasks, Realis: realis, Roles: roles };
  const features = Object.entries(lists).filter(([, values]) => values.length);
  getElement("model-features").textContent = features.map(([title, values]) => `${title}: ${values.join(", ")}.`).join(" ");
  getElement("model-type-count").textContent = formatCount(types.length, "event type");
  const entries = types.flatMap((type) => [createElement("dt", { dir: "auto" }, type.name), createElement("dd", { dir: "auto" }, type.description)]);
  setChildren(getElement("model-types"), entries);
  getElement("model").hidden = false;
}

function renderSkippedLanguages(codes) {
  const names = new Intl.ListFormat("en").format(codes.map(formatLanguage));
  const textContent = `Skipped text in a language that the model wasn't trained on: ${names}. Translate it, or use a model for that language.`;
  Object.assign(getElement("warning"), { textContent, hidden: !codes.length });
}

/** A failure isn't displayed: a detection request reports the same cause, and this is retried after it succeeds. */
const loadModel = () => requestJson("model").then(({ body }) => renderModel(body), () => {});

getElement("form").onsubmit = async (submitEvent) => {
  submitEvent.preventDefault();
  latestRequest?.abort(); // the server stops the work of a client that disconnects
  const { signal } = (latestRequest = new AbortController());
  const text = getElement("text").value;
  getElement("viewer").hidden = getElement("warning").hidden = getElement("error").hidden = true;
  getElement("progress-text").textContent = `Detecting events in ${formatCount(text.length, "character")}…`;
  getElement("progress").hidden = false;
  try {
    const { body, headers } = await requestJson("detect?explain=true", { method: "POST", body: JSON.stringify({ text }), signal });
    if (signal.aborted) return;
    explorer.showDocuments([body]);
    renderSkippedLanguages(headers.get("Docevent-Skipped-Languages")?.split(",") ?? []);
    if (getElement("model").hidden) loadModel();
  } catch (error) {
    if (signal.aborted) return;
    Object.assign(getElement("error"), { textContent: error.message, hidden: false });
    if (error.isUnauthorized) getElement("api-key").focus();
  }
  getElement("progress").hidden = true;
};

getElement("api-key").onchange = loadModel;
renderCurlExample();
loadModel();

getElement("text").onkeydown = ({ key, ctrlKey, metaKey }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) getElement("form").requestSubmit();
};
