// Searching by whole words, whatever their case, accents or number.

const ENDINGS = {
  de: ["e", "n", "s", "en", "er", "es"],
  en: ["s", "es"],
  fr: ["e", "s", "x", "es"],
  nl: ["s", "en"],
}[data.language] ?? ["s", "es"];
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
const SHORTEST_STEM = 3;

// Returns the text's plain words, each with a space on both sides.
function folded(text) {
  const plain = text.toLowerCase().normalize("NFKD").replace(/[\u0300-\u036f]/g, "").replaceAll("ß", "ss");
  return ` ${plain.replace(/[^\p{L}\p{M}\p{N}]+/gu, " ")} `;
}

function formsOf(word) {
  const stems = ENDINGS.filter((ending) => word.endsWith(ending)).map((ending) => word.slice(0, -ending.length));
  const inflected = word.length < SHORTEST_STEM ? [] : ENDINGS.map((ending) => word + ending);
  const forms = [word, ...stems.filter((stem) => stem.length >= SHORTEST_STEM), ...inflected];
  if (data.language !== "en") return forms;
  // English adds "es" only after a hissing sound or "o", so "cares" is no form of "car".
  const isForm = (form) => Math.abs(form.length - word.length) < 2 || /(s|x|z|h|o)es$/.test(form.length > word.length ? form : word);
  return [...forms.filter(isForm), word.replace(/y$/, "ies"), word.replace(/(?<=..)ies$/, "y")];
}

function matcher(query, byPrefix) {
  const wanted = folded(query).split(" ").filter(Boolean).map((word) => {
    if (UNSPACED.test(word)) return [word];
    return byPrefix ? [` ${word}`] : formsOf(word).map((form) => ` ${form} `);
  });
  return (words) => wanted.length > 0 && wanted.every((forms) => forms.some((form) => words.includes(form)));
}

// Whole words are sought first. Only if none is found may a word of the query be the start of one.
function search(query, byPrefix = false) {
  const matches = matcher(query, byPrefix);
  const isNamed = (group) => matches(folded([group.name, ...group.terms].join(" ")));
  const found = {
    byPrefix,
    domains: data.domains.filter(isNamed),
    topics: data.topics.filter(isNamed),
    documents: documents.filter((entry) => {
      entry.words ??= folded(`${entry.title} ${entry.url.replace(/^\w+:\/\/(www\.)?/, "")}`);
      return matches(entry.words) || entry.id === query.trim() || entry.url === query.trim();
    }),
  };
  // A match in the title comes before one in the URL, and a matching domain's documents first.
  const rank = (entry) => 2 * matches(folded(entry.title)) + found.domains.includes(domains.get(entry.domain));
  const ranks = found.documents.map(rank);
  found.documents = [3, 2, 1, 0].flatMap((wanted) => found.documents.filter((_, at) => ranks[at] === wanted));
  found.units = new Set([
    ...[...cells.keys()].filter((unit) => matches(folded(data.units.terms[unit].join(" ")))),
    ...found.documents.map((entry) => entry.unit),
  ]);
  const count = found.units.size + found.domains.length + found.topics.length;
  return count || byPrefix ? found : search(query, true);
}
