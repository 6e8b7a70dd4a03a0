"use strict";
// The report's data, and helpers for its elements. Users' text reaches the page only as text
// nodes, and as a link only if it is a web address.

const $ = (selector) => document.querySelector(selector);
const data = JSON.parse($("#data").textContent);
const domains = new Map(data.domains.map((domain) => [domain.id, domain]));
const topics = new Map(data.topics.map((topic) => [topic.id, topic]));
const documents = data.documents.map(([id, title, url, topic, unit]) => (
  { id, title, url, topic, unit, domain: topics.get(topic)?.domain ?? 0 }
));

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function swatch(colour) {
  const made = element("i", { className: "swatch" });
  made.style.background = colour;
  return made;
}

function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

// Makes a group of links one stop for the Tab key. The arrow keys move within it.
function asOneTabStop(group) {
  const links = () => [...group.querySelectorAll("a")];
  const rest = (current) => links().forEach((link) => (link.tabIndex = link === current ? 0 : -1));
  rest(links()[0]);
  group.onkeydown = (event) => {
    const all = links();
    const at = all.indexOf(event.target);
    const to = { ArrowDown: at + 1, ArrowRight: at + 1, ArrowUp: at - 1, ArrowLeft: at - 1, Home: 0, End: all.length - 1 }[event.key];
    if (!all[to] || event.altKey) return;
    event.preventDefault();
    rest(all[to]);
    all[to].focus();
  };
  return group;
}
