// Keeps every page up to date, and sends its buttons to the API.

const REFRESH_MS = 1000;
const PATIENCE_MS = 10000;
const UNREACHABLE = "The server cannot be reached.";

export const $ = (selector, root = document) => root.querySelector(selector);

let freshAt = new Date();

function warn(text) {
  $("#alert span").textContent = text;
  $("#alert").hidden = !text;
}

function localise(root) {
  const style = { dateStyle: "medium", timeStyle: "medium" };
  for (const time of root.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString([], style);
  }
  return root;
}

function describe({ path, cause, fix }) {
  const text = path ? `${path}: ${cause}` : cause[0].toUpperCase() + cause.slice(1);
  return fix ? `${text}\nFix: ${fix}` : text;
}

// Returns the answer, or nothing once it has shown the error, which `reword` may change first.
export async function post(path, body, reword = (problem) => problem) {
  warn("");
  const headers = { "Content-Type": "application/json", "X-Topoglot-Page": "1" };
  try {
    const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body) });
    if (response.status === 204 || response.status === 401) return location.reload();
    const answer = await response.json();
    if (response.ok) return answer;
    warn(describe(reword(answer)));
  } catch {
    warn(UNREACHABLE);
  }
}

// Returns the page as it is now, or throws the reason why it cannot be had.
async function currentPage() {
  const options = { signal: AbortSignal.timeout(PATIENCE_MS) };
  const response = await fetch(location.href, options).catch(() => null);
  if (response?.status === 401) return location.reload();
  if (response?.ok) return new DOMParser().parseFromString(await response.text(), "text/html");
  const problem = await response?.json().catch(() => null);
  throw new Error(problem?.cause ? `${describe({ cause: problem.cause })}.` : UNREACHABLE);
}

async function refresh() {
  const onErrorPage = document.title.startsWith("Error");
  let outage = "";
  try {
    const page = await currentPage();
    if (!page) return;
    if (onErrorPage) return location.reload();
    update($("#live"), localise($("#live", page)));
    freshAt = new Date();
    document.dispatchEvent(new Event("refreshed"));
  } catch ({ message }) {
    const age = `This page shows the state at ${freshAt.toLocaleTimeString()}, and keeps trying.`;
    if (!onErrorPage) outage = `${message} ${age}`;
  }
  document.body.classList.toggle("stale", Boolean(outage));
  if ($("#outage").textContent !== outage) {
    Object.assign($("#outage"), { textContent: outage, hidden: !outage });
  }
}

// Changes only what differs, so that focus, scrolling and a half-made click survive.
// A button never turns into another, so a click meant for the old one cannot reach the new one.
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  const alike = old.nodeName === fresh.nodeName && old.childNodes.length === fresh.childNodes.length;
  if (!alike || !old.attributes || old.dataset.post !== fresh.dataset.post) {
    return old.replaceWith(fresh);
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  const children = [...fresh.childNodes];
  [...old.childNodes].forEach((child, index) => update(child, children[index]));
}

async function keepFresh() {
  const started = performance.now();
  if (!document.hidden) await refresh();
  const spent = performance.now() - started;
  setTimeout(keepFresh, Math.max(REFRESH_MS, Math.min(5 * spent, PATIENCE_MS)));
}

export async function whileDisabled(button, work) {
  if (button.disabled) return;
  button.disabled = true;
  await work().finally(() => (button.disabled = false));
}

async function press({ post: path, then: nextPage }) {
  const answer = await post(path);
  if (answer && nextPage) location.assign(nextPage);
  else await refresh();
}

document.addEventListener("click", ({ target, detail: clicks }) => {
  if (target.id === "logout") sessionStorage.clear();
  if (target.dataset.post && clicks <= 1) whileDisabled(target, () => press(target.dataset));
});
$("#alert button").addEventListener("click", () => warn(""));

localise(document);
if ($("#live")) setTimeout(keepFresh, REFRESH_MS);
