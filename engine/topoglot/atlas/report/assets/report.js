"use strict";
// Users' text reaches the page only as text nodes, and as links only if it is a web address.

const $ = (selector) => document.querySelector(selector);
const data = JSON.parse($("#data").textContent);
const cells = [...document.querySelectorAll("#map .areas path")];
const documents = data.documents.map(([unit, title, url, id]) => ({ unit, title, url, id }));
const lastEpoch = data.epochs.length - 1;
const MOST_LISTED = 200;
const LEGENDS = {
  clusters: "Neighbouring units hold similar documents. Each colour is a domain with its own language model; pale units hold no documents.",
  components: "Red, green and blue are the first three principal components of the unit vectors: similar colours mean similar words.",
  documents: `Darker units hold more documents, up to ${Math.max(...data.counts).toLocaleString("en")}.`,
  "u-matrix": "Darker units are further from their neighbours: dark ridges divide topics, pale plains are uniform.",
  training: "Each unit has the colour of the cluster in which most of its documents end up.",
};
const state = { view: "clusters", snapshot: lastEpoch, lit: null, unit: null, timer: null };

const outline = document.createElementNS(cells[0].namespaceURI, "path");
for (const [name, value] of Object.entries({ id: "outline", fill: "none", stroke: "#000", "stroke-width": 4 })) {
  outline.setAttribute(name, value);
}
$("#map .lines").after(outline);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

// The map

function fills() {
  if (state.snapshot === lastEpoch) return data.fills[state.view];
  const snapshot = data.epochs[state.snapshot];
  if (state.view === "documents") return snapshot.documents;
  return snapshot.cluster.map((id) => data.clusters[id]?.[1] ?? data.empty);
}

function paint() {
  const trained = state.snapshot === lastEpoch;
  const colours = fills();
  cells.forEach((cell, unit) => {
    const vacant = state.view === "clusters" && !data.counts[unit];
    const dimmed = state.lit && !state.lit.has(unit);
    cell.setAttribute("fill", colours[unit]);
    cell.setAttribute("fill-opacity", !trained ? 1 : dimmed ? 0.12 : vacant ? 0.45 : 1);
  });
  for (const layer of [$("#map .lines"), $("#map .labels"), outline]) {
    layer.setAttribute("visibility", trained ? "visible" : "hidden");
  }
  outline.setAttribute("d", cells[state.unit]?.getAttribute("d") ?? "");
  for (const button of $("#views").children) {
    button.setAttribute("aria-pressed", button.dataset.view === state.view);
  }
  const { epoch, error } = data.epochs[state.snapshot];
  $("#epoch").value = state.snapshot;
  $("#epoch-label").textContent = epoch ? `Epoch ${epoch}, error ${error.toFixed(4)}` : "Before training";
  $("#legend").textContent = LEGENDS[trained || state.view === "documents" ? state.view : "training"];
}

function showEpoch(snapshot) {
  state.snapshot = snapshot;
  if (state.view !== "documents") state.view = "clusters"; // The other views need the final vectors.
  if (snapshot === lastEpoch) pause();
  paint();
}

function pause() {
  clearInterval(state.timer);
  state.timer = null;
  $("#play").textContent = "Play";
}

function play() {
  $("#play").textContent = "Pause";
  state.timer = setInterval(() => showEpoch(state.snapshot + 1), 350);
  showEpoch(state.snapshot % lastEpoch);
}

function update(changes) {
  pause();
  Object.assign(state, { snapshot: lastEpoch }, changes);
  paint();
}

// The panel

function clusterButton(id) {
  const [name, colour] = data.clusters[id];
  const swatch = element("i");
  swatch.style.background = colour;
  return element("button", { className: "cluster", onclick: () => showCluster(id) }, swatch, `${id} ${name}`);
}

function documentList(listed) {
  const item = ({ title, url, id }) => {
    const link = /^https?:\/\//i.test(url) && { href: url, target: "_blank", rel: "noopener noreferrer" };
    return element("li", {}, link ? element("a", link, title) : title, element("small", {}, url || id));
  };
  return element("ul", {}, ...listed.slice(0, MOST_LISTED).map(item));
}

function termButtons(terms) {
  const button = (term) => element("button", { className: "term", onclick: () => search(term) }, term);
  return element("p", {}, ...terms.map(button));
}

function fillPanel(heading, note, ...content) {
  $("#panel").replaceChildren(element("h3", {}, heading), element("p", { className: "muted" }, note), ...content);
  $("#panel").scrollTop = 0;
}

function unitsWhere(test) {
  return new Set([...cells.keys()].filter(test));
}

function showOverview() {
  update({ lit: null, unit: null });
  const items = Object.keys(data.clusters).map((id) => element("li", {}, clusterButton(id)));
  fillPanel("Clusters", "Click a cluster, or a unit of the map, for its terms and documents.", element("ul", {}, ...items));
}

function showUnit(unit) {
  update({ unit });
  fillPanel(
    `Row ${Math.floor(unit / data.columns) + 1}, column ${(unit % data.columns) + 1}`,
    counted(data.counts[unit], "document"),
    element("p", {}, clusterButton(data.cluster[unit])),
    termButtons(data.terms[unit]),
    documentList(documents.filter((entry) => entry.unit === unit)),
  );
}

function showCluster(id) {
  const lit = unitsWhere((unit) => data.cluster[unit] === Number(id));
  update({ lit, unit: null });
  const all = element("button", { onclick: showOverview }, "All clusters");
  const listed = documents.filter((entry) => lit.has(entry.unit));
  const [, , size, terms] = data.clusters[id];
  const note = `${counted(size, "document")} on ${counted(lit.size, "unit")}`;
  fillPanel(clusterButton(id), note, termButtons(terms), all, documentList(listed));
}

function search(query) {
  $("#search").value = query;
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return showOverview();
  const matches = (text) => words.every((word) => text.toLowerCase().includes(word));
  const listed = documents.filter(({ title, url, id }) => matches(`${title} ${url} ${id}`));
  const lit = unitsWhere((unit) => matches(data.terms[unit].join(" ")));
  for (const entry of listed) lit.add(entry.unit);
  const named = Object.keys(data.clusters).filter((id) => matches(data.clusters[id][3].join(" ")));
  for (const unit of unitsWhere((unit) => named.includes(String(data.cluster[unit])))) lit.add(unit);
  update({ lit, unit: null });
  const note = `${listed.length.toLocaleString("en")} of the ${counted(documents.length, "title")} in this report`;
  fillPanel(`Found in ${counted(lit.size, "unit")}`, note, documentList(listed));
}

// Saving figures

async function save(svg, name, format) {
  const { width, height } = svg.viewBox.baseVal;
  let href = "data:image/svg+xml," + encodeURIComponent(new XMLSerializer().serializeToString(svg));
  if (format === "png") {
    const image = element("img", { src: href });
    await image.decode();
    const canvas = element("canvas", { width: 2 * width, height: 2 * height });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    href = canvas.toDataURL("image/png");
  }
  element("a", { href, download: `${name}.${format}` }).click();
}

// Controls

cells.forEach((cell, unit) => {
  cell.onclick = () => showUnit(unit);
  cell.onmouseenter = () => {
    $("#map").title = `${counted(data.counts[unit], "document")}: ${data.terms[unit].slice(0, 5).join(", ")}`;
  };
});
$("#map").onkeydown = (event) => {
  if (event.key === "Escape") return showOverview();
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -data.columns, ArrowDown: data.columns }[event.key];
  if (!step) return;
  event.preventDefault();
  const unit = state.unit === null ? 0 : state.unit + step;
  if (cells[unit]) showUnit(unit);
};
for (const button of $("#views").children) button.onclick = () => update({ view: button.dataset.view });
for (const button of document.querySelectorAll("#clusters .cluster")) {
  button.onclick = () => {
    showCluster(button.dataset.cluster);
    $("#explorer").scrollIntoView({ behavior: "smooth" });
  };
}
for (const button of document.querySelectorAll(".saving button")) {
  const svg = button.closest("figure").querySelector("svg");
  button.onclick = () => save(svg, button.parentNode.dataset.name, button.dataset.format);
}
$("#search").oninput = (event) => search(event.target.value);
$("#play").onclick = () => (state.timer ? pause() : play());
$("#epoch").max = lastEpoch;
$("#epoch").oninput = (event) => {
  pause();
  showEpoch(Number(event.target.value));
};
showOverview();
