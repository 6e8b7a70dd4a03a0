// The translation form: the choices that fit together, the typed text, and the answer.

import { $, post, whileDisabled } from "./pages.js";

const DOMAINS_SHOWN = 6;
const DRAFT = "translate"; // The form is kept under this key, so that it survives logging in again.
const MODES = {
  mix: {
    label: "mix of domains",
    withAtlas: "Each passage gets the mixture of the atlas's domains that fits it. This is usually best.",
    without: "Each passage gets the mixture of the system's own training domains that fits it.",
  },
  nearest: {
    label: "nearest domain",
    withAtlas: "Each passage gets the one domain of the atlas that fits it best.",
    without: "Each passage gets the one of the system's own training domains that fits it best.",
  },
  total: {
    label: "general model",
    withAtlas: "Every passage gets the same general model, made from the atlas's whole crawl.",
  },
  none: {
    label: "none",
    withAtlas: "The system translates alone, and the atlas is not used.",
    without: "The system translates alone.",
  },
};

const form = $("#translate");
const { system, atlas, adapt, text } = form.elements;
const languageNames = new Intl.DisplayNames("en", { type: "language" });
const copyOf = (template) => $(template).content.firstElementChild.cloneNode(true);
const primary = (tag) => tag.toLowerCase().split(/[-_]/)[0];

const draft = JSON.parse(sessionStorage.getItem(DRAFT) ?? "{}");
let chosen = draft.chosen ?? {}; // The user made these choices. The others follow what is offered.
let offered = "";

function element(tag, textContent, className = "") {
  return Object.assign(document.createElement(tag), { textContent, className });
}

function language(tag) {
  try {
    return tag === "und" ? "unknown language" : languageNames.of(tag.replaceAll("_", "-"));
  } catch {
    return tag;
  }
}

// Sets a list's options, each [value, label, usable], and selects `wanted` or the first usable one.
function fill(select, options, wanted) {
  select.replaceChildren(
    ...options.map(([value, label, usable]) => Object.assign(new Option(label, value), { disabled: !usable })),
  );
  const usable = options.filter((option) => option[2]).map(([value]) => value);
  select.value = usable.includes(wanted) ? wanted : usable[0];
}

function atlasOption({ name, language: tag, hasModels = true }, target) {
  const fits = !tag || !target || primary(tag) === primary(target);
  const notes = [tag && language(tag), !hasModels && "no language models"].filter(Boolean);
  return [name, notes.length ? `${name} (${notes.join(", ")})` : name, fits && hasModels];
}

// Offers only what can go together: atlases in the system's target language, and modes that work.
function choose(wanted) {
  const { systems, atlases } = JSON.parse(offered);
  form.hidden = !systems.length;
  if (form.hidden) return;
  const label = ({ name, source, target }) =>
    source ? `${name} (${language(source)} → ${language(target)})` : name;
  fill(system, systems.map((each) => [each.name, label(each), true]), wanted.system);
  const { target, clustered } = systems.find(({ name }) => name === system.value);
  const atlasOptions = atlases.map((each) => atlasOption(each, target));
  fill(atlas, [...atlasOptions, ["", "none", true]], wanted.atlas);

  const works = (mode) => Boolean(atlas.value || mode === "none" || (clustered && MODES[mode].without));
  const modes = Object.entries(MODES).map(([mode, each]) => [mode, each.label, works(mode)]);
  fill(adapt, modes, wanted.adapt ?? (atlas.value ? "mix" : "none"));
  const noneFits = target && !atlasOptions.some((option) => option[2]);
  const advice = noneFits ? ` Adapting to a crawl needs an atlas in ${language(target)}.` : "";
  $("#mode").textContent = MODES[adapt.value][atlas.value ? "withAtlas" : "without"] + advice;
}

function remember() {
  try {
    sessionStorage.setItem(DRAFT, JSON.stringify({ chosen, text: text.value }));
  } catch {
    sessionStorage.removeItem(DRAFT); // The text is too long for the browser's storage.
  }
}

function domainList(title, weights, names) {
  const ranked = Object.entries(weights ?? {}).sort((a, b) => b[1] - a[1]);
  const rows = ranked.filter(([, weight]) => weight >= 0.005).slice(0, DOMAINS_SHOWN).map(([id, weight]) => {
    const row = copyOf("#domain");
    const label = id === "total" ? "General model" : [id, names[id]].filter(Boolean).join(" · ");
    Object.assign($(".clipped", row), { textContent: label, title: label });
    $("progress", row).value = weight;
    $(".bar span", row).textContent = `${Math.round(100 * weight)}%`;
    return row;
  });
  return rows.length ? [element("h3", title), ...rows] : [];
}

function showTranslation(answer) {
  const [{ text: translated, passages }] = answer.documents;
  const lines = translated.split("\n");
  const cards = passages.map(({ first_line, last_line, domains, training_domains }) => {
    const card = copyOf("#passage");
    $(".output", card).textContent = lines.slice(first_line - 1, last_line).join("\n");
    const lists = [
      ...domainList("Domains of the atlas", domains, answer.clusters),
      ...domainList("Domains of the parallel text", training_domains, answer.training_clusters),
    ];
    $(".domains", card).append(...(lists.length ? lists : [element("p", "Not adapted.", "quiet")]));
    return card;
  });
  const models = [answer.system, answer.atlas].filter(Boolean).join(" and ");
  $("#translation").replaceChildren(...cards, element("p", `Translated with ${models}.`, "quiet"));
}

// The API's errors are worded for the command line. Here the options are the form's fields.
function inFormTerms({ path, cause, fix }) {
  const plain = (words) =>
    words
      .replace(/--adapt (\w+)/g, (_, mode) => `the adaptation “${MODES[mode]?.label ?? mode}”`)
      .replaceAll("--atlas", "an atlas");
  const isForCommands = /--\w|`topoglot/.test(plain(fix ?? ""));
  return { path, cause: plain(cause), fix: fix && !isForCommands ? plain(fix) : null };
}

function pick(choices) {
  chosen = choices;
  choose(chosen);
  remember();
}

function takeOffer() {
  const { models, example } = $("#offer").dataset;
  if (models !== offered) {
    offered = models;
    choose({ system: system.value, atlas: atlas.value || undefined, ...chosen });
  }
  if (example !== "null" && location.search) {
    history.replaceState(null, "", location.pathname);
    const { text: exampleText, ...choices } = JSON.parse(example);
    text.value ||= exampleText;
    pick(choices);
    form.requestSubmit();
  }
}

// A choice resets those to its right, whose best values depend on it.
system.addEventListener("change", () => pick({ system: system.value }));
atlas.addEventListener("change", () => pick({ system: system.value, atlas: atlas.value }));
adapt.addEventListener("change", () => pick({ system: system.value, atlas: atlas.value, adapt: adapt.value }));
text.addEventListener("input", remember);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  whileDisabled($("button", form), async () => {
    $("#translation").replaceChildren(element("p", "Translating…", "quiet"));
    const request = { texts: [text.value], system: system.value, atlas: atlas.value || null, adapt: adapt.value };
    const answer = await post("/v1/translate", request, inFormTerms);
    answer ? showTranslation(answer) : $("#translation").replaceChildren();
  });
});
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
document.addEventListener("refreshed", takeOffer);

text.value = draft.text ?? "";
takeOffer();
text.focus();
