// The address is the page's only state: the filters, the video, the object and the time. Its ids are the index's own.
"use strict";

const isNumber = (text) => Number(text) >= 0 && Number.isFinite(Number(text));
const isTime = (text) => Math.abs(secondsOf(text)) < 1e11;
// For each key: whether a value can be shown, and what to say where it cannot.
const CHECKS = {
  video: [(id) => videosById.has(id), "This report has no such video"],
  object: [(id, asked) => findingsByEntity.get(id)?.[0].video.video_id === asked.video, "This video has no such object"],
  t: [(time, asked) => isNumber(time) && Number(time) <= videosById.get(asked.video)?.duration_s + 1, "This video has no such time"],
  draw: [(camera) => cameras.has(camera), "This report has no such camera"],
  camera: [(camera) => cameras.has(camera), "This report has no such camera"],
  area: [(name) => REPORT.areas.some((area) => area.name === name), "This report has no such line or zone"],
  score: [isNumber, "That is no score"],
  from: [(time, asked) => isTime(time) && isTime(asked.to), "That is no span of time"],
  to: [(_, asked) => asked.from, "That is no span of time"],
};

let state = {};
let filtersShown = null;

const filled = (values) => Object.entries(values).filter(([, value]) => value);
const addressOf = (values) => `#${new URLSearchParams(filled(values)).toString() || "/"}`; // a bare # would scroll to the top

function readAddress() {
  const asked = Object.fromEntries([...new URLSearchParams(location.hash.replace(/^#\/?/, ""))]);
  const faults = Object.keys(asked).filter((key) => !FILTERS.includes(key) && !Object.hasOwn(CHECKS, key));
  const messages = faults.map((key) => `This report does not know the part “${key}” of the address.`);
  for (const [key, [fits, message]] of Object.entries(CHECKS)) {
    if (asked[key] && !fits(asked[key], asked)) {
      messages.push(`${message}: “${asked[key]}”.`);
      delete asked[key];
    }
  }
  for (const key of faults) delete asked[key];
  return [Object.fromEntries(filled(asked)), messages[0] ?? ""];
}

function show(keepsTime) {
  let message;
  [state, message] = readAddress();
  say("notice", message);
  const filters = JSON.stringify(FILTERS.map((key) => state[key]));
  if (filters !== filtersShown) {
    filtersShown = filters;
    showOverview(state);
    showGallery(state);
  }
  showPlayer(state, keepsTime);
  showEditor(state);
  if (message && current) say("trouble", message);
}

// Changes the address alone.
function note(change) {
  state = Object.fromEntries(filled({ ...state, ...change }));
  history.replaceState(null, "", addressOf(state));
}

function go(change, replaces = false) {
  const address = addressOf({ ...state, ...change });
  history[replaces || address === location.hash ? "replaceState" : "pushState"](null, "", address);
  show(true);
}

addEventListener("popstate", () => show(false));
show(false);
