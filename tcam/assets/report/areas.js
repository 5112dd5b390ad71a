// Draws lines and zones on a camera's picture, and saves those of all cameras as an areas file.
"use strict";

const EDGE = 0.02; // a point this near to the picture's edge goes onto it

const editor = byId("editor");
const [backdrop, canvas, nameTags] = byId("drawing").children;
let drafts = [...REPORT.areas];
let points = [];
let isSaved = true;

function drawAreas() {
  const own = areasOf(drafts, state.draw);
  const dots = points.map((point) => shape("dot", `M${point.join(" ")}h0`));
  canvas.replaceChildren(...own.map(areaShape), ...(points.length ? [areaShape({ kind: points.length > 2 ? "zone" : "line", points })] : []), ...dots);
  const tag = (area) => {
    const [x, y] = [0, 1].map((axis) => `${(100 * area.points.reduce((sum, point) => sum + point[axis], 0)) / area.points.length}%`);
    return element("span", { style: `left: ${x}; top: ${y}` }, area.name);
  };
  nameTags.replaceChildren(...own.map(tag));
  const item = (area) => {
    const onclick = () => change(drafts.filter((other) => other !== area));
    return element("li", {}, `${area.name} (${area.kind}) `, element("button", { type: "button", onclick }, "Remove"));
  };
  byId("area-list").replaceChildren(...own.map(item));
  byId("add-area").textContent = points.length > 2 ? "Add zone" : "Add line";
}

function change(areas) {
  [drafts, isSaved] = [areas, false];
  drawAreas();
}

function showEditor(asked) {
  if (!asked.draw) return editor.close();
  const [video] = cameras.get(asked.draw);
  byId("area-camera").replaceChildren(...[...cameras.keys()].map((camera) => new Option(camera, camera)));
  byId("area-camera").value = asked.draw;
  byId("drawing").style.setProperty("--aspect", video.width / video.height);
  backdrop.src = `${REPORT.media}/${video.name}.jpg`;
  points = [];
  say("area-trouble", "");
  drawAreas();
  if (!editor.open) editor.showModal();
}

// The same faults that `tcam count` would refuse.
function faultOf(name) {
  const side = ([x0, y0], [x1, y1], [x, y]) => (x1 - x0) * (y - y0) - (y1 - y0) * (x - x0);
  const straddles = ([start, end], [one, other]) => side(start, end, one) * side(start, end, other) < 0;
  const edges = points.map((point, number) => [point, points[(number + 1) % points.length]]);
  const isOnEdge = [0, 1].some((axis) => [0, 1].some((end) => points.every((point) => point[axis] === end)));
  if (points.length < 2) return "A line needs two points, and a zone three or more. Click on the picture.";
  if (isOnEdge) return "Nothing can be seen to cross the picture's edge. Draw it further in.";
  if (edges.some((one) => edges.some((other) => straddles(one, other) && straddles(other, one)))) return "The zone crosses itself. Click its corners in their order around it.";
  if (points.length > 2 && points.every((point) => Math.abs(side(points[0], points[1], point)) < 1e-8)) return "The zone encloses nothing, since its corners lie on one line.";
  return areasOf(drafts, state.draw).some((area) => area.name === name) ? `This camera already has one called ${name}.` : "";
}

function addArea() {
  const [kind, field] = [points.length > 2 ? "zone" : "line", byId("new-area").elements.title];
  let number = 1;
  while (drafts.some((area) => area.name === `${kind} ${number}`)) number += 1;
  const area = { camera: state.draw, name: field.value.trim() || `${kind} ${number}`, kind, points };
  const fault = faultOf(area.name);
  say("area-trouble", fault);
  if (!fault) {
    [points, field.value] = [[], ""];
    change([...drafts, area]);
  }
  return !fault;
}

// A name in JSON's quotes is valid YAML, whatever it holds.
function areasFile() {
  const names = new Set([...drafts, ...REPORT.setups].map((entry) => entry.camera));
  return `${[...names].flatMap(cameraLines).join("\n")}\n`;
}

// The page cannot edit directions, ground points or classes, but keeps those that the report was given.
function cameraLines(camera) {
  const lines = [`${JSON.stringify(camera)}:`];
  const own = drafts.filter((area) => area.camera === camera);
  for (const [kind, areas] of grouped(own, (area) => area.kind)) {
    lines.push(`  ${kind}s:`);
    for (const area of areas) {
      const points = `[${area.points.flat().join(", ")}]`;
      const value = area.directions ? `{points: ${points}, directions: ${JSON.stringify(area.directions)}}` : points;
      lines.push(`    ${JSON.stringify(area.name)}: ${value}`);
    }
  }
  const setup = REPORT.setups.find((other) => other.camera === camera);
  if (setup?.ground) lines.push(`  ground: ${JSON.stringify(setup.ground)}`);
  if (setup?.classes.length) lines.push("  classes:");
  for (const [name, labels] of setup?.classes ?? []) lines.push(`    ${JSON.stringify(name)}: ${JSON.stringify(labels)}`);
  return lines;
}

byId("drawing").onclick = (event) => {
  const box = byId("drawing").getBoundingClientRect();
  const snapped = (share) => (share <= EDGE + 0.001 ? 0 : share >= 0.999 - EDGE ? 1 : Number(share.toFixed(3)));
  const point = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height].map(snapped);
  // A double click, or one that closes a zone, adds no corner.
  if (!points.some((other) => Math.hypot(other[0] - point[0], other[1] - point[1]) < EDGE / 2)) points.push(point);
  drawAreas();
};
byId("undo").onclick = () => (points.pop(), drawAreas());
byId("new-area").onsubmit = (event) => (event.preventDefault(), addArea());
byId("save-areas").onclick = () => {
  if ((points.length || !drafts.length) && !addArea()) return;
  element("a", { download: "areas.yaml", href: URL.createObjectURL(new Blob([areasFile()])) }).click();
  isSaved = true;
};
byId("area-camera").onchange = ({ target }) => go({ draw: target.value }, true);
byId("close-editor").onclick = () => editor.close();
backdrop.onerror = () => say("area-trouble", "This camera's picture is missing from the report.");
editor.onclose = () => state.draw && !editor.open && go({ draw: "" });
addEventListener("beforeunload", (event) => isSaved || event.preventDefault());
