// The report's data, and what all scripts use. Names and captions enter the page only as text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const folded = (text) => text.normalize("NFC").toLowerCase();
const figure = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function shape(className, path, colour = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", "path");
  made.setAttribute("class", className);
  made.setAttribute("d", path);
  made.style.color = colour;
  return made;
}

function say(id, message) {
  Object.assign(byId(id), { textContent: message, hidden: !message });
}

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

// A time within a file, and one on the wall clock of the index's time zone.
const elapsed = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
const stamp = (seconds) => new Date(1000 * seconds).toISOString().slice(0, 19).replace("T", " ");
const hasClock = (video) => video.clock_s !== null;
const moment = (video, seconds) => (hasClock(video) ? stamp(video.clock_s + seconds) : elapsed(seconds));

// A video's copy plays its excerpts one after another. All other times on the page are those of the source.
const excerptFrom = (video, seconds) => video.excerpts.find((excerpt) => seconds < excerpt.end_s) ?? video.excerpts.at(-1);
const isCopied = (video, seconds) => video.excerpts.some((excerpt) => excerpt.start_s - 0.01 <= seconds && seconds <= excerpt.end_s + 0.01);
const filmLength = (video) => filmTime(video, video.duration_s);

// A moment that is left out gives the start of the next excerpt, or else the end of the last.
function filmTime(video, seconds) {
  const excerpt = excerptFrom(video, seconds);
  return excerpt.film_s + Math.max(0, Math.min(seconds, excerpt.end_s) - excerpt.start_s);
}

function sourceTime(video, filmSeconds) {
  const excerpt = video.excerpts.findLast((other) => other.film_s <= filmSeconds) ?? video.excerpts[0];
  return Math.min(excerpt.start_s + filmSeconds - excerpt.film_s, excerpt.end_s);
}

const STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];
const roundStep = (least) => STEPS_S.find((step) => step >= least) ?? 86400 * Math.ceil(least / 86400);

const videosById = new Map(REPORT.videos.map((video) => [video.video_id, Object.assign(video, { findings: [] })]));
const cameras = grouped(REPORT.videos, (video) => video.camera);
const areasOf = (areas, camera) => areas.filter((area) => area.camera === camera || area.camera === "*");
const areaShape = (area) => shape(area.kind, `M${area.points.flat().join(" ")}${area.kind === "zone" ? "Z" : ""}`);

// A row is a finding or an event. Rows with one `unit` are one thing to count, and share a card.
for (const finding of REPORT.findings) {
  const video = (finding.video = REPORT.videos[finding.video]);
  finding.unit = finding.object_id;
  finding.nouns = folded(`${finding.label} ${finding.subject ?? ""} ${finding.category ?? ""}`).split(" ");
  finding.words = folded(`${finding.text} ${finding.description ?? ""} ${video.path} ${video.camera}`);
  video.findings.push(finding);
}
const findingsByEntity = grouped(REPORT.findings, (finding) => finding.entity_id);
const bestFirst = [...REPORT.findings].sort((one, other) => other.score - one.score);

const eventRows = REPORT.events.map((event, unit) => {
  const away = (finding) => Math.max(finding.start_s - event.time_s, event.time_s - finding.end_s, 0) - finding.score / 1e3;
  const nearest = findingsByEntity.get(event.entity_id).reduce((one, other) => (away(other) < away(one) ? other : one));
  return { ...nearest, ...event, unit, start_s: event.time_s, end_s: event.time_s };
});
