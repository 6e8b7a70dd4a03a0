// The panel beside the map. What it shows follows the address's fragment, such as #domain-3, so
// every view has a link and the browser's Back button works.

const FIRST_LISTED = 10;
const MORE_LISTED = 200;
const unlabelled = data.total - data.domains.reduce((sum, domain) => sum + domain.documents, 0);
const noDomain = { id: 0, name: "no known words", documents: unlabelled, terms: [], colour: data.noDomain };

const note = (...content) => element("p", { className: "muted" }, ...content);
const searchAddress = (query) => `#search=${encodeURIComponent(query.toWellFormed?.() ?? query)}`;
const percent = (part, whole) => `${((100 * part) / whole).toFixed(1)}%`;

function domainLink(id) {
  const { name, colour } = domains.get(id) ?? noDomain;
  return element("a", { href: `#domain-${id}` }, swatch(colour), name);
}

// Lists domains or topics, each with a bar for its share of `whole` documents.
function shareList(kind, groups, whole) {
  const largest = Math.max(...groups.map((group) => group.documents), 1);
  const item = (group) => {
    const colour = group.colour ?? domains.get(group.domain).colour;
    const bar = element("i", { className: "share" });
    Object.assign(bar.style, { width: `${(100 * group.documents) / largest}%`, background: colour });
    const link = element(
      "a",
      { href: `#${kind}-${group.id}`, title: `${kind} ${group.id}: ${counted(group.documents, "document")}` },
      element("span", { className: "name" }, group.name),
      element("span", { className: "count" }, group.documents.toLocaleString("en")),
      element("b", {}, percent(group.documents, whole)),
      bar,
    );
    return element("li", {}, link);
  };
  return asOneTabStop(element("ul", { className: `shares ${kind}s` }, ...groups.map(item)));
}

function documentItem({ id, title, url }) {
  const link = /^https?:\/\//i.test(url) && { href: url, target: "_blank", rel: "noopener noreferrer" };
  const item = element("li", {}, link ? element("a", link, title || url) : title, element("small", {}, url || id));
  item.dataset.id = id;
  return item;
}

// Lists documents a part at a time. `total` counts those that the report leaves out as well.
function documentList(heading, listed, total = listed.length) {
  if (!documents.length) return [note("This atlas was shared without its documents.")];
  const [list, status] = [element("ul", { className: "documents" }), note()];
  const more = element("button", { className: "more", onclick: () => extend(MORE_LISTED) }, "Show more");
  function extend(count) {
    list.append(...listed.slice(list.children.length, list.children.length + count).map(documentItem));
    asOneTabStop(list);
    more.hidden = list.children.length === listed.length;
    status.textContent = `Showing ${list.children.length.toLocaleString("en")} of ${counted(total, "document")}.`;
    if (listed.length < total) {
      status.append(` This report holds ${listed.length.toLocaleString("en")} of them, and assignments.tsv lists all.`);
    }
  }
  extend(FIRST_LISTED);
  return [element("h3", {}, heading), list, status, more];
}

function termLinks(terms) {
  const links = terms.map((term) => element("a", { href: searchAddress(term) }, term));
  return asOneTabStop(element("p", { className: "terms" }, ...links));
}

// Each view gives the panel's heading and content, and the units to light or to outline.

function overview() {
  const groups = unlabelled ? [...data.domains, noDomain] : data.domains;
  const content = [shareList("domain", groups, data.total)];
  return { heading: `${counted(data.domains.length, "domain")}, by share of documents`, content };
}

function domainView(id) {
  const domain = id ? domains.get(id) : noDomain;
  if (!domain) return null;
  const own = data.topics.filter((topic) => topic.domain === id);
  const listed = documents.filter((entry) => entry.domain === id);
  const lit = new Set(id ? own.flatMap((topic) => topic.units) : listed.map((entry) => entry.unit));
  const content = [
    note(`${id ? `Domain ${id}: ` : ""}${counted(domain.documents, "document")}, ${percent(domain.documents, data.total)} of all`),
    termLinks(domain.terms),
    ...(own.length > 1 ? [element("h3", {}, counted(own.length, "topic")), shareList("topic", own, domain.documents)] : []),
    ...documentList("Documents, typical ones first", listed, domain.documents),
  ];
  return { heading: element("span", {}, swatch(domain.colour), domain.name), content, lit };
}

function topicView(id) {
  const topic = topics.get(id);
  if (!topic) return null;
  const share = percent(topic.documents, domains.get(topic.domain).documents);
  const content = [
    note(`Topic ${id}: ${counted(topic.documents, "document")}, ${share} of `, domainLink(topic.domain)),
    termLinks(topic.terms),
    ...documentList("Documents, typical ones first", documents.filter((entry) => entry.topic === id), topic.documents),
  ];
  return { heading: topic.name, content, lit: new Set(topic.units) };
}

function unitView(unit) {
  if (!cells[unit]) return null;
  const count = data.units.counts[unit];
  const content = [
    note(`${counted(count, "document")}, in `, domainLink(data.units.domains[unit])),
    termLinks(data.units.terms[unit]),
    ...(count ? documentList("Documents", documents.filter((entry) => entry.unit === unit), count) : []),
  ];
  const heading = `The unit in row ${Math.floor(unit / data.columns) + 1}, column ${(unit % data.columns) + 1}`;
  return { heading, content, unit, lit: $("#search").value.trim() ? search($("#search").value).units : null };
}

function searchView(query) {
  const found = search(query);
  const groups = (kind, listed) => (listed.length ? [element("h3", {}, counted(listed.length, kind)), shareList(kind, listed, data.total)] : []);
  const isPartial = documents.length && documents.length < data.total;
  const scope = isPartial ? ` of the ${documents.length.toLocaleString("en")} most typical of ${counted(data.total, "document")}` : "";
  const content = [
    note(`Searched the names and terms${documents.length ? `, and the titles and URLs${scope}` : ""}.`),
    ...groups("domain", found.domains),
    ...groups("topic", found.topics),
    ...(found.documents.length ? documentList(counted(found.documents.length, "document"), found.documents) : []),
  ];
  const isEmpty = content.length === 1 && !found.units.size;
  const heading = `${isEmpty ? "Nothing found for" : found.byPrefix ? "Words that start with" : "Results for"} “${query}”`;
  return { heading, content, lit: found.units };
}

function show() {
  const [, kind, number] = location.hash.match(/^#(domain|topic|unit)-(\d+)$/) ?? [];
  const query = new URLSearchParams(location.hash.slice(1)).get("search")?.trim();
  const view = query ? searchView(query) : { domain: domainView, topic: topicView, unit: unitView }[kind]?.(Number(number));
  if (!kind && $("#search").value.trim() !== (query ?? "")) $("#search").value = query ?? "";
  const { heading, content, lit = null, unit = null } = view ?? overview();
  const typed = $("#search").value.trim();
  const ways = [element("a", { href: "#domains" }, "← All domains")];
  if (typed && !query) ways.push(element("a", { href: searchAddress(typed), id: "results" }, `← Results for “${typed}”`));
  ways.push(element("button", { className: "to-map", onclick: () => $("#map").scrollIntoView({ block: "center" }) }, "↓ Map"));
  const hadFocus = $("#panel").contains(document.activeElement);
  const title = element("h2", { tabIndex: -1 }, heading);
  $("#panel").replaceChildren(...(view ? [element("nav", {}, ...ways)] : []), title, ...content);
  $("#panel").classList.toggle("overview", !view);
  $("#panel").scrollTop = 0;
  if (hadFocus) title.focus({ preventScroll: true });
  paint({ lit, unit });
}

// Typing and the arrow keys change the view without scrolling or filling the browser's history.
let isQuiet = false;
function replaceView(address) {
  isQuiet = location.hash !== address;
  if (isQuiet) location.replace(address);
}

function revealPanel() {
  const { top } = $("#panel").getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) $("#browser").scrollIntoView();
}

window.onhashchange = () => {
  if (location.hash === "#changes") return;
  show();
  if (!isQuiet) revealPanel();
  isQuiet = false;
};
cells.forEach((cell, unit) => {
  cell.onclick = () => (location.hash === `#unit-${unit}` ? revealPanel() : (location.hash = `unit-${unit}`));
  cell.onmouseenter = () => {
    $("#map").title = `${counted(data.units.counts[unit], "document")}: ${data.units.terms[unit].slice(0, 5).join(", ")}`;
  };
});
$("#map").onkeydown = (event) => {
  if (event.key === "Escape") return replaceView("#domains");
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -data.columns, ArrowDown: data.columns }[event.key];
  if (!step || event.altKey) return;
  event.preventDefault();
  const unit = mapState.unit === null ? 0 : mapState.unit + step;
  if (cells[unit]) replaceView(`#unit-${unit}`);
};
$("#search").oninput = ({ target }) => replaceView(target.value.trim() ? searchAddress(target.value.trim()) : "#domains");
for (const list of document.querySelectorAll("#changes [data-domain]")) {
  const own = documents.filter((entry) => entry.domain === Number(list.dataset.domain));
  list.append(...own.slice(0, 3).map(documentItem));
}
document.querySelectorAll("#changes, #clusters").forEach(asOneTabStop);
show();
