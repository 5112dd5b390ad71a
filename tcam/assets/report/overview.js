// What moved, where and when. A click on a count sets the filters that give just that many.
"use strict";

const TALLIED = 6;
const CHARTED = 4;
const expanded = new Set();

function countButton(number, change, properties, ...children) {
  const button = element("button", { type: "button", onclick: () => go(change), ...properties }, ...children);
  button.dataset.count = number;
  return button;
}

// The first few, and a button for the rest.
function few(name, items, most, build) {
  if (expanded.has(name) || items.length <= most + 1) return items.map(build);
  const onclick = () => (expanded.add(name), showOverview(state));
  return [...items.slice(0, most).map(build), element("button", { type: "button", className: "link", onclick }, `${figure(items.length - most)} more`)];
}

function tally(title, entries) {
  const most = entries.reduce((high, entry) => Math.max(high, entry.number), 1);
  const build = ({ text, number, change, isOn }) => {
    const button = countButton(number, change, { ariaCurrent: String(isOn) }, element("span", {}, text), element("span", {}, figure(number)));
    button.style.setProperty("--share", `${(100 * number) / most}%`);
    return button;
  };
  return element("div", { className: "tally" }, element("h3", {}, title), ...few(title, entries, TALLIED, build));
}

function areaTally(asked) {
  const entries = [...new Set(REPORT.areas.map((area) => area.name))].flatMap((area) => {
    const rows = rowsFor({ ...asked, area, direction: "" });
    const ways = rows.length ? [...grouped(rows, (row) => row.direction ?? "")].sort() : [["", []]];
    return ways.map(([direction, own]) => {
      const stay = own.length && !isLine(area) ? `, mean ${(own.reduce((sum, row) => sum + row.duration_s, 0) / own.length).toFixed(1)} s` : "";
      const isOn = asked.area === area && (asked.direction ?? "") === direction;
      return { text: `${area}: ${direction || `${unitName({ area })}s`}${stay}`, number: own.length, change: { area, direction }, isOn };
    });
  });
  const made = tally("Lines and zones", entries);
  const onclick = () => go({ draw: asked.camera || REPORT.videos[0].camera });
  if (REPORT.videos.length) made.append(element("button", { type: "button", id: "draw", className: "link", onclick }, "Draw lines and zones"));
  return made;
}

// A row of bars for each camera, over the same times. Where there is no footage, there is no baseline.
function chart(asked, withClock) {
  const [from, to] = asked.from ? [asked.from, asked.to].map(secondsOf) : [-Infinity, Infinity];
  const filmed = (video) => [video.clock_s ?? 0, (video.clock_s ?? 0) + video.duration_s - 0.002];
  const isShown = (video) =>
    hasClock(video) === withClock &&
    (!asked.camera || video.camera === asked.camera) &&
    (!asked.date || (withClock && stamp(filmed(video)[0]) < `${asked.date}~` && stamp(filmed(video)[1]) >= asked.date)) &&
    (!asked.from || (withClock !== isSeconds(asked.from) && filmed(video)[1] >= from && filmed(video)[0] < to));
  const videos = REPORT.videos.filter(isShown);
  if (!videos.length) return [];
  const start = Math.max(from, videos.reduce((low, video) => Math.min(low, filmed(video)[0]), Infinity));
  const end = Math.min(to - 0.002, videos.reduce((high, video) => Math.max(high, filmed(video)[1]), -Infinity));
  const step = roundStep((end - start) / Math.min(48, byId("when").clientWidth / 28));
  const [first, last] = [start, end].map((time) => Math.floor(time / step));
  const binsOf = ([since, until]) => {
    const [low, high] = [Math.max(first, Math.floor(since / step)), Math.min(last, Math.floor(until / step))];
    return Array.from({ length: high - low + 1 }, (_, number) => low + number - first);
  };

  const lanes = new Map();
  for (const video of videos) {
    if (!lanes.has(video.camera)) lanes.set(video.camera, Array(last - first + 1).fill(null));
    for (const bin of binsOf(filmed(video))) lanes.get(video.camera)[bin] ??= new Set();
  }
  for (const row of rowsFor(asked).filter((each) => hasClock(each.video) === withClock)) {
    for (const bin of binsOf(spanOf(row))) lanes.get(row.video.camera)?.[bin]?.add(row.unit);
  }
  const busiest = (bins) => Math.max(...bins.map((units) => units?.size ?? 0));
  const ordered = [...lanes].sort((one, other) => busiest(other[1]) - busiest(one[1]));
  const most = Math.max(1, busiest(ordered[0][1]));
  const edge = (bin) => Math.min(to, Math.max(from, (first + bin) * step));
  const written = (time) => (withClock ? stamp(time).replace(" ", "T") : String(time));
  const named = withClock ? stamp : elapsed;

  const bar = (camera, units, bin) => {
    if (!units?.size) return element("span", { className: units ? "filmed" : "" });
    const title = `${counted(units.size, unitName(asked))} from ${named(edge(bin))}`;
    const change = { camera, from: written(edge(bin)), to: written(edge(bin + 1)) };
    const button = countButton(units.size, change, { title, ariaLabel: title, className: "filmed" }, figure(units.size));
    button.style.setProperty("--share", `${(100 * units.size) / most}%`);
    return button;
  };
  const lane = ([camera, bins]) =>
    element("div", { className: "lane" }, element("span", {}, camera), element("div", { className: "bars" }, ...bins.map((units, bin) => bar(camera, units, bin))));
  const every = Math.ceil((last - first + 1) / Math.max(2, byId("when").clientWidth / 150));
  const tick = (bin) => {
    const text = withClock ? stamp(edge(bin)).slice(0, step >= 86400 ? 10 : step >= 60 ? 16 : 19).replace(" ", "\n") : elapsed(edge(bin));
    return element("span", {}, bin % every || (bin && bin + every / 2 > last - first + 1) ? "" : text);
  };
  const axis = element("div", { className: "bars axis" }, ...ordered[0][1].map((_, bin) => tick(bin)));
  const title = withClock ? `By camera and clock time (${byId("when").dataset.zone})` : "By time into the file, where no clock time is known";
  return [element("h3", {}, title), ...few(title, ordered, CHARTED, lane), element("div", { className: "lane" }, element("span"), axis)];
}

function showOverview(asked) {
  const counts = Object.fromEntries(Object.keys(FACETS).map((key) => [key, countsBy(key, asked)]));
  showFilters(asked, counts);
  const entries = (key) => counts[key].map(([text, number]) => ({ text, number, change: { [key]: text }, isOn: asked[key] === text }));
  const titles = { label: "What", action: "Doing what", camera: "Where" };
  byId("tallies").replaceChildren(...Object.entries(titles).map(([key, title]) => tally(title, entries(key))), areaTally(asked));
  byId("when").replaceChildren(...chart(asked, true), ...chart(asked, false));
}

byId("to-failures")?.addEventListener("click", () => byId("failures").scrollIntoView());
