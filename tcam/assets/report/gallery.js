// The cards of objects or events, and the list of videos.
"use strict";

const PAGE = 60;
const AROUND_EVENT_S = 1.5;

// Gives a function that replaces a list's items. Only a page of them is built at a time.
function paged(list, more, build) {
  let items = [];
  more.onclick = () => {
    list.append(...items.slice(list.childElementCount, list.childElementCount + PAGE).map(build));
    more.hidden = list.childElementCount >= items.length;
  };
  return (next) => {
    items = next;
    list.replaceChildren();
    more.onclick();
  };
}

function link(change, then, properties, ...children) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(change);
    then?.();
  };
  return element("a", { href: addressOf({ ...state, ...change }), onclick, ...properties }, ...children);
}

function card([row, ...others]) {
  const margin = row.area ? AROUND_EVENT_S : 0;
  const change = { video: row.video.video_id, object: row.entity_id, t: Math.max(0, row.start_s - margin).toFixed(2) };
  const what = row.area ? `${row.area}: ${row.direction ?? `stays ${row.duration_s.toFixed(1)} s`}` : `score ${row.score.toFixed(2)}`;
  return link(
    change,
    () => playUntil(row.end_s + (row.duration_s ?? 0) + margin),
    { className: "card" },
    element("img", { loading: "lazy", alt: "", ...(row.picture && { src: `${REPORT.media}/${row.picture}` }) }),
    element("b", {}, row.text),
    ...(row.description ? [element("small", {}, row.description)] : []),
    element("small", {}, row.video.camera),
    element("small", {}, moment(row.video, row.start_s)),
    element("small", {}, others.length ? `${what} · ${counted(others.length + 1, "finding")}` : what),
  );
}

const showCards = paged(byId("gallery"), byId("more-cards"), card);
const showVideos = paged(byId("videos"), byId("more-videos"), (video) =>
  element(
    "li",
    {},
    link({ video: video.video_id }, null, {}, video.path),
    element("small", {}, ` ${elapsed(Math.round(filmLength(video)))} · ${counted(unitsIn(video.findings), "object")}`),
  ),
);

function showGallery(asked) {
  const rows = rowsFor(asked);
  const units = [...grouped(rows, (row) => row.unit).values()];
  byId("count").textContent = counted(units.length, unitName(asked));
  byId("count").dataset.count = units.length;
  showCards(units);
  // A video in which nothing moves can still be found by its camera or its name.
  const withRows = new Set(rows.map((row) => row.video));
  const byNameAlone = FILTERS.every((key) => !asked[key] || key === "words" || key === "camera");
  const isNamed = (video) => (!asked.camera || asked.camera === video.camera) && wordsOf(asked).every((word) => folded(video.path).includes(word));
  showVideos(REPORT.videos.filter((video) => withRows.has(video) || (byNameAlone && isNamed(video))));
}
