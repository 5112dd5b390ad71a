// Draws the objects and their captions over the picture. The marks come in parts, as they are needed.
"use strict";

const parts = new Map(); // of the open video, by their file's name

// Each part's script calls this.
function receiveMarks(frames) {
  const name = document.currentScript.getAttribute("src").split("/").pop();
  if (parts.has(name)) parts.set(name, frames);
}

function framesOf(video, part) {
  const name = video.marks[part];
  if (!name) return [];
  if (!parts.has(name)) {
    parts.set(name, []);
    const script = element("script", { src: `${REPORT.media}/${name}` });
    script.onload = script.onerror = () => script.remove();
    document.head.append(script);
  }
  return parts.get(name);
}

function marksAt(video, seconds) {
  const part = Math.floor(seconds / REPORT.partSeconds);
  const time = Math.min(seconds + 0.002, video.duration_s - 0.002); // the marks' times are rounded
  const near = [part - 1, part, part + 1].flatMap((each) => framesOf(video, each));
  const moving = near.find((frame) => frame.start <= time && time < frame.end)?.marks ?? [];
  for (const mark of moving) mark.rows ??= mark.findings.map((number) => REPORT.findings[number]);
  video.stills ??= video.findings.filter((finding) => finding.box).map((row) => ({ rows: [row], box: row.box, outline: boxPath(row.box), trails: "" }));
  return [...moving, ...video.stills.filter(({ rows: [row] }) => row.start_s <= time && time < row.end_s)];
}

const boxPath = ([x0, y0, x1, y1], margin = 0) => `M${x0 - margin} ${y0 - margin}H${x1 + margin}V${y1 + margin}H${x0 - margin}Z`;

// With an object singled out, the rest of the picture is dimmed, and only that one has a caption.
function drawMarks(video, marks, entity) {
  byId("overlay").replaceChildren();
  byId("captions").replaceChildren();
  const shown = entity ? marks.filter((mark) => mark.rows[0].entity_id === entity) : marks;
  if (entity && shown.length) {
    const hole = boxPath(shown[0].box, video.width / 60);
    byId("overlay").append(shape("shade", boxPath([0, 0, video.width, video.height], video.width) + hole));
  }
  const taken = [];
  for (const mark of [...shown].sort((one, other) => other.rows[0].score - one.rows[0].score)) {
    const { text, colour } = mark.rows[0];
    byId("overlay").append(shape("mask", mark.outline, colour), shape("trails", mark.trails, colour));
    const caption = element("div", {}, text);
    caption.style.background = colour;
    place(caption, mark.box.map((px) => (px * byId("captions").clientWidth) / video.width), taken);
  }
}

// At the free spot nearest above its object. A caption that finds none close by is left out.
function place(caption, [x0, y0, x1, y1], taken) {
  const area = byId("captions");
  area.append(caption);
  const [width, height] = [caption.offsetWidth + 2, caption.offsetHeight + 2];
  const left = Math.max(0, Math.min((x0 + x1 - width) / 2, area.clientWidth - width));
  const inTheWay = taken.filter((other) => other.left < left + width && left < other.left + other.width);
  const wanted = Math.max(0, y0 - height - 2);
  const [top] = [wanted, ...inTheWay.flatMap((other) => [other.top - height, other.top + other.height])]
    .filter((y) => y >= Math.max(0, wanted - 3 * height) && y <= Math.min(area.clientHeight - height, y1 + height))
    .filter((y) => inTheWay.every((other) => y + height <= other.top + 0.01 || y >= other.top + other.height - 0.01))
    .sort((one, other) => Math.abs(one - wanted) - Math.abs(other - wanted));
  if (top === undefined) return caption.remove();
  taken.push({ left, top, width, height });
  Object.assign(caption.style, { left: `${left}px`, top: `${top}px` });
}
