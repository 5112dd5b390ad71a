// An axis of time, and a row for each object with a bar for each of its findings.
"use strict";

const LEAST_PX_PER_S = 12;
const TICK_PX = 90;

const timeline = byId("timeline");
const playhead = element("div", { id: "playhead" });
let tracks = [];
let axis = null;

function layOutTimeline(video) {
  const percent = (seconds) => `${(100 * seconds) / video.duration_s}%`;
  const row = (name, ...children) => element("div", { className: "row" }, name, element("div", { className: "track" }, ...children));
  const bar = (finding, _, own) => {
    const title = `${finding.text}, from ${moment(video, finding.start_s)}`;
    const onclick = () => (go({ object: finding.entity_id, t: finding.start_s.toFixed(2) }, true), seek(finding.start_s));
    const made = element("button", { type: "button", title, onclick }, finding.text);
    // One that overlaps a better one of its object is a thin strip along it.
    made.classList.toggle("thin", own.some((other) => other.score > finding.score && other.start_s < finding.end_s - 0.01 && finding.start_s < other.end_s - 0.01));
    Object.assign(made.style, { left: percent(finding.start_s), width: percent(finding.end_s - finding.start_s), background: finding.colour });
    return made;
  };
  tracks = [...grouped(video.findings, (finding) => finding.entity_id)].map(([entity, own], number) => {
    const name = element("button", { type: "button", className: "name" }, `${number + 1} ${own[0].label}`);
    name.onclick = () => go({ object: state.object === entity ? "" : entity }, true);
    return { entity, end_s: Math.max(...own.map((finding) => finding.end_s)), row: row(name, ...own.map(bar)) };
  });
  const head = row(element("span", { className: "name" }), playhead);
  head.classList.add("axis");
  axis = head.lastChild;
  axis.onclick = (event) => seek((video.duration_s * (event.clientX - axis.getBoundingClientRect().left)) / axis.clientWidth);
  let copiedUntil = 0;
  for (const excerpt of [...video.excerpts, { start_s: video.duration_s }]) {
    if (excerpt.start_s > copiedUntil) {
      const gap = element("div", { className: "gap", title: "Not in this report" });
      Object.assign(gap.style, { left: percent(copiedUntil), width: percent(excerpt.start_s - copiedUntil) });
      axis.append(gap);
    }
    copiedUntil = excerpt.end_s;
  }
  byId("lanes").style.width = `${LEAST_PX_PER_S * video.duration_s}px`;
  byId("lanes").replaceChildren(head);
  for (const track of tracks) byId("lanes").append(track.row);

  const [step, origin] = [roundStep((TICK_PX * video.duration_s) / axis.clientWidth), video.clock_s ?? 0];
  for (let time = step * Math.ceil(origin / step) - origin; time < video.duration_s - step / 2; time += step) {
    const tick = element("span", {}, moment(video, time).slice(-8));
    tick.style.left = percent(time);
    axis.append(tick);
  }
}

// Keeps the playhead in view, with the singled-out object's row, or else the first that has not ended.
function follow(video, seconds, entity) {
  const x = (axis.clientWidth * Math.min(seconds, video.duration_s)) / video.duration_s;
  const room = timeline.clientWidth - axis.offsetLeft;
  playhead.style.left = `${Math.min(x, axis.clientWidth - 2)}px`;
  playhead.style.height = `${timeline.clientHeight}px`;
  if (x < timeline.scrollLeft || x > timeline.scrollLeft + 0.9 * room) timeline.scrollLeft = x - room / 4;
  const track = tracks.find((each) => (entity ? each.entity === entity : each.end_s > seconds));
  if (track && !(timeline.matches(":hover") && !entity)) timeline.scrollTop = track.row.offsetTop - axis.clientHeight;
}

function singleOutRow(entity) {
  for (const track of tracks) track.row.classList.toggle("chosen", track.entity === entity);
}
