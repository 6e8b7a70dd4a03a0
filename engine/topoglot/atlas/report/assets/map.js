// The map: its colouring, its epoch, the units that are lit, and saving figures.

const cells = [...document.querySelectorAll("#map .areas path")];
const lastSnapshot = data.snapshots.length - 1;
const mapState = { view: "clusters", snapshot: lastSnapshot, lit: null, unit: null, timer: null };

function svgElement(tag, attributes, ...children) {
  const made = document.createElementNS(cells[0].namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const outline = svgElement("path", { id: "outline", fill: "none", stroke: "#000", "stroke-width": 5 });
$("#map .lines").after(outline);

// Only some colourings exist during training. The others show the trained map, and the slider
// keeps its place for the return.
function shownColouring() {
  const hasEpochs = mapState.view in data.snapshots[0];
  const snapshot = hasEpochs ? mapState.snapshot : lastSnapshot;
  const { epoch, error, [mapState.view]: early } = data.snapshots[snapshot];
  const isTrained = snapshot === lastSnapshot;
  const trained = data.colourings[mapState.view];
  const [fills, key = trained[1]] = isTrained ? trained : early;
  const moment = epoch ? `Epoch ${epoch}, error ${error.toFixed(4)}` : "Before training";
  let title = data.titles[mapState.view];
  if (!isTrained) {
    if (mapState.view === "clusters") title = "The domain in which most of each unit's documents end up";
    title += epoch ? `, after epoch ${epoch}` : ", before training";
  }
  return { fills, key, title, isTrained, hasEpochs, moment };
}

function paint(changes) {
  Object.assign(mapState, changes);
  const { fills, key, title, isTrained, hasEpochs, moment } = shownColouring();
  const isOfDomains = mapState.view === "clusters";
  cells.forEach((cell, unit) => {
    const isDimmed = mapState.lit && !mapState.lit.has(unit);
    const isVacant = isOfDomains && !data.units.counts[unit];
    cell.setAttribute("fill", fills[unit]);
    cell.setAttribute("fill-opacity", !isTrained ? 1 : isDimmed ? 0.15 : isVacant ? 0.6 : 1);
  });
  for (const layer of document.querySelectorAll("#map g:not(.areas), #outline")) {
    layer.setAttribute("visibility", isTrained ? "visible" : "hidden");
  }
  outline.setAttribute("d", cells[mapState.unit]?.getAttribute("d") ?? "");
  for (const button of $("#views").children) {
    button.setAttribute("aria-pressed", button.dataset.view === mapState.view);
  }
  $("#epoch").value = mapState.snapshot;
  $("#epoch").disabled = $("#play").disabled = !hasEpochs;
  $("#epoch-label").textContent = hasEpochs ? moment : "Trained map only";
  // The list of domains is the key to their colours.
  const steps = isOfDomains ? [] : key.map(([colour, text]) => element("span", {}, swatch(colour), text));
  $("#legend").replaceChildren(element("span", {}, `${title}.`), ...steps);
}

function pause() {
  clearInterval(mapState.timer);
  mapState.timer = null;
  $("#play").textContent = "Play";
}

function play() {
  const show = (snapshot) => {
    paint({ snapshot });
    if (snapshot === lastSnapshot) pause();
  };
  $("#play").textContent = "Pause";
  mapState.timer = setInterval(() => show(mapState.snapshot + 1), 350);
  show(mapState.snapshot === lastSnapshot ? 0 : mapState.snapshot);
}

// Returns a copy of the map as it is shown, with its title and key below it.
function mapWithKey() {
  const svg = $("#map svg").cloneNode(true);
  const { width, height } = svg.viewBox.baseVal;
  const { key, title } = shownColouring();
  const text = (x, y, size, content) => svgElement("text", { x, y, dy: ".35em", "font-size": size }, content);
  const column = 7 * Math.max(...key.map(([, meaning]) => meaning.length)) + 30;
  const across = Math.max(Math.floor(width / column), 1);
  svg.querySelector(".phone-labels").remove();
  svg.append(text(6, height + 16, 15, title));
  key.forEach(([fill, meaning], index) => {
    const [x, y] = [6 + (index % across) * column, height + 42 + 20 * Math.floor(index / across)];
    svg.append(svgElement("rect", { x, y: y - 6, width: 12, height: 12, fill }), text(x + 18, y, 12, meaning));
  });
  svg.setAttribute("viewBox", `0 0 ${width} ${height + 38 + 20 * Math.ceil(key.length / across)}`);
  return svg;
}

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

for (const button of $("#views").children) {
  button.onclick = () => {
    pause();
    paint({ view: button.dataset.view });
  };
}
for (const button of document.querySelectorAll(".saving button")) {
  const { name } = button.parentNode.dataset;
  const svg = () => (name === "map" ? mapWithKey() : button.closest("figure").querySelector("svg"));
  button.onclick = () => save(svg(), name, button.dataset.format);
}
$("#play").onclick = () => (mapState.timer ? pause() : play());
$("#epoch").max = lastSnapshot;
$("#epoch").oninput = (event) => {
  pause();
  paint({ snapshot: Number(event.target.value) });
};
