// Which rows the filters let through. Every count and every list comes from `rowsFor`, so they cannot disagree.
"use strict";

const FILTERS = ["words", "camera", "date", "label", "action", "direction", "score", "area", "from", "to"];
const singulars = new Map(REPORT.nouns);

const FACETS = {
  camera: (row) => row.video.camera,
  date: (row) => (row.date ??= hasClock(row.video) ? stamp(row.video.clock_s + row.start_s).slice(0, 10) : ""),
  label: (row) => row.label,
  action: (row) => row.action,
  direction: (row) => row.direction,
};

// `from` and `to` are clock times, or seconds into the videos that have none.
const isSeconds = (text) => /^\d+$/.test(text);
const secondsOf = (text) => (isSeconds(text) ? Number(text) : Date.parse(`${text}Z`) / 1000);
const spanOf = (row) => [row.start_s, Math.max(row.start_s, row.end_s - 0.002)].map((s) => s + (row.video.clock_s ?? 0));

function isWithin(row, asked) {
  const [start, end] = spanOf(row);
  return hasClock(row.video) !== isSeconds(asked.from) && end >= asked.first && start < asked.last;
}

// A noun finds what is called so, and not a longer word or a file that happens to hold it.
const hasWord = (row, word) => (singulars.has(word) ? row.nouns.includes(singulars.get(word)) : row.words.includes(word));
const wordsOf = (asked) => folded(asked.words ?? "").split(/\s+/).filter((word) => !["", "a", "an", "the"].includes(word));

function rowsFor(asked) {
  const words = wordsOf(asked);
  const exact = Object.keys(FACETS).filter((key) => asked[key]);
  const window = asked.from && { from: asked.from, first: secondsOf(asked.from), last: secondsOf(asked.to) };
  return (asked.area ? eventRows.filter((row) => row.area === asked.area) : bestFirst).filter(
    (row) =>
      row.score >= Number(asked.score ?? 0) &&
      exact.every((key) => FACETS[key](row) === asked[key]) &&
      (!window || isWithin(row, window)) &&
      words.every((word) => hasWord(row, word)),
  );
}

const unitsIn = (rows) => new Set(rows.map((row) => row.unit)).size;
const isLine = (name) => REPORT.areas.some((area) => area.name === name && area.kind === "line");
const unitName = (asked) => (asked.area ? (isLine(asked.area) ? "crossing" : "visit") : "object");

// How many each value of one filter would give, with the other filters as they are. The commonest come first.
function countsBy(key, asked) {
  const groups = [...grouped(rowsFor({ ...asked, [key]: "" }), FACETS[key])].filter(([value]) => value);
  return groups.map(([value, rows]) => [value, unitsIn(rows)]).sort((one, other) => other[1] - one[1]);
}

const form = byId("filters");

function showFilters(asked, counts) {
  for (const name of ["words", "score"]) {
    if (form.elements[name].value !== (asked[name] ?? "")) form.elements[name].value = asked[name] ?? "";
  }
  for (const key of Object.keys(FACETS)) {
    const known = new Map([...(asked[key] ? [[asked[key], 0]] : []), ...counts[key]]);
    const options = [...known.keys()].sort().map((value) => new Option(`${value} (${figure(known.get(value))})`, value));
    form.elements[key].replaceChildren(new Option("any", ""), ...options);
    form.elements[key].value = asked[key] ?? "";
  }
  const chip = (text, change) => element("button", { type: "button", onclick: () => go(change) }, `${text} ✕`);
  const readable = (time) => (isSeconds(time) ? elapsed(Number(time)) : time.replace("T", " "));
  byId("chips").replaceChildren(
    asked.area ? chip(asked.area, { area: "", direction: "" }) : "",
    asked.from ? chip(`${readable(asked.from)} to ${readable(asked.to)}`, { from: "", to: "" }) : "",
  );
}

// Typing makes one step for Back, and not one for each letter.
form.oninput = ({ target }) => go({ [target.name]: target.value }, target.tagName === "INPUT" && Boolean(state[target.name]));
form.onsubmit = (event) => event.preventDefault();
byId("clear").onclick = () => go(Object.fromEntries(FILTERS.map((key) => [key, ""])));
