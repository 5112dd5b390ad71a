// Plays one video under its marks, with a timeline of its findings. The address says which, so it can be shared.
"use strict";

const LANE_PX = 26;
const LEAST_PX_PER_S = 12;
const INTO_FRAME_S = 0.01; // a seek to a frame's very start can land on the one before

const player = byId("player");
const film = player.querySelector("video");
const playhead = element("div", { id: "playhead" });
const parts = new Map(); // of the open video's marks, by their key
let current = null;
let drawn = null;

// Each part's script calls this.
function receiveMarks(key, frames) {
  if (parts.has(key)) parts.set(key, frames);
}

function framesOf(part) {
  if (part < 0 || part * REPORT.partSeconds >= current.duration_s || !current.findings.length) return [];
  const key = `${current.name}-${part}`;
  if (!parts.has(key)) {
    parts.set(key, []);
    const script = element("script", { src: `${REPORT.media}/${key}.js` });
    script.onload = script.onerror = () => script.remove();
    document.head.append(script);
  }
  return parts.get(key);
}

function frameAt(seconds) {
  const part = Math.floor(seconds / REPORT.partSeconds);
  const time = Math.min(seconds + 0.002, current.duration_s - 0.002); // the marks' times are rounded
  const near = [part - 1, part, part + 1].flatMap(framesOf);
  return near.find((frame) => frame.start <= time && time < frame.end);
}

function shape(className, path, colour) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", "path");
  made.setAttribute("class", className);
  made.setAttribute("d", path);
  made.style.color = colour;
  return made;
}

function draw(frame) {
  byId("overlay").replaceChildren();
  byId("captions").replaceChildren();
  for (const mark of frame?.marks ?? []) {
    const [best, ...others] = mark.findings.map((number) => REPORT.findings[number]);
    byId("overlay").append(shape("mask", mark.outline, best.colour), shape("trails", mark.trails, best.colour));
    const caption = element("div", {}, [best.text, ...others.map((other) => other.motion)].join("\n"));
    const captions = byId("captions");
    captions.append(caption);
    const [x0, y0, x1] = mark.box.map((px) => (px * captions.clientWidth) / current.width);
    const left = Math.min((x0 + x1 - caption.offsetWidth) / 2, captions.clientWidth - caption.offsetWidth);
    const place = { left: `${Math.max(0, left)}px`, top: `${Math.max(0, y0 - caption.offsetHeight - 3)}px` };
    Object.assign(caption.style, place, { background: best.colour });
  }
}

function keepInStep() {
  if (current) {
    const frame = byId("show-marks").checked ? frameAt(film.currentTime) : undefined;
    if (frame !== drawn && !film.seeking) draw((drawn = frame));
    playhead.style.left = `${Math.min(99.8, (100 * film.currentTime) / current.duration_s)}%`;
  }
  requestAnimationFrame(keepInStep);
}

function seek(finding) {
  film.currentTime = finding.start_s + INTO_FRAME_S;
  const timeline = byId("timeline");
  const x = (timeline.scrollWidth * finding.start_s) / current.duration_s - timeline.scrollLeft;
  if (x < 0 || x > timeline.clientWidth) timeline.scrollLeft += x - timeline.clientWidth / 3;
}

function layOutTimeline() {
  const laneEnds = [];
  const percent = (seconds) => `${(100 * seconds) / current.duration_s}%`;
  const bars = current.findings.map((finding) => {
    const free = laneEnds.findIndex((end) => end <= finding.start_s);
    const lane = free < 0 ? laneEnds.length : free;
    laneEnds[lane] = finding.end_s;
    const bar = element("button", { type: "button", title: `${finding.text}, ${spanOf(finding)}` }, finding.text);
    const place = { left: percent(finding.start_s), width: percent(finding.end_s - finding.start_s) };
    Object.assign(bar.style, place, { top: `${lane * LANE_PX}px`, background: finding.colour });
    bar.onclick = () => seek(finding);
    return bar;
  });
  const size = { width: `${LEAST_PX_PER_S * current.duration_s}px`, height: `${laneEnds.length * LANE_PX}px` };
  Object.assign(byId("lanes").style, size);
  byId("lanes").replaceChildren(...bars, playhead);
}

function followAddress() {
  const [, kind, number] = location.hash.match(/^#(finding|video)=(\d+)$/) ?? [];
  const finding = kind === "finding" ? REPORT.findings[number] : undefined;
  current = REPORT.videos[kind === "video" ? number : finding?.video];
  parts.clear();
  draw((drawn = undefined));
  if (!current) {
    film.pause();
    player.close();
    return;
  }
  byId("title").textContent = current.path;
  byId("stage").style.setProperty("--aspect", current.width / current.height);
  byId("overlay").setAttribute("viewBox", `0 0 ${current.width} ${current.height}`);
  film.src = `${REPORT.media}/${current.name}.mp4`;
  if (!player.open) player.showModal();
  layOutTimeline();
  if (finding) seek(finding);
}

byId("close").onclick = () => player.close();
player.onclose = () => {
  if (current && !player.open) location.hash = "#/"; // an empty one would scroll to the top
};
addEventListener("hashchange", followAddress);
followAddress();
keepInStep();
