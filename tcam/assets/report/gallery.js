// The lists of findings and of videos. Names and captions enter the page only as text nodes.
"use strict";

const PAGE = 60;
const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function clock(seconds) {
  const tenths = Math.round(10 * seconds);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

const spanOf = (finding) => `${clock(finding.start_s)}–${clock(finding.end_s)}`;
const folded = (text) => text.normalize("NFC").toLowerCase();

REPORT.videos.forEach((video, number) => Object.assign(video, { number, findings: [] }));
REPORT.findings.forEach((finding, number) => {
  const video = REPORT.videos[finding.video];
  Object.assign(finding, { number, words: folded(`${finding.text} ${video.path} ${video.source ?? ""}`) });
  video.findings.push(finding);
});
const bestFirst = [...REPORT.findings].sort((one, other) => other.score - one.score);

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

const showFindings = paged(byId("gallery"), byId("more-findings"), (finding) =>
  element(
    "a",
    { className: "card", href: `#finding=${finding.number}` },
    element("img", { loading: "lazy", alt: "", src: `${REPORT.media}/${finding.number}.jpg` }),
    element("b", {}, finding.text),
    element("small", {}, REPORT.videos[finding.video].path),
    element("small", {}, `${spanOf(finding)} · score ${finding.score.toFixed(2)}`),
  ),
);

const showVideos = paged(byId("videos"), byId("more-videos"), (video) =>
  element(
    "li",
    {},
    element("a", { href: `#video=${video.number}` }, video.path),
    element("small", {}, ` ${clock(video.duration_s)} · findings: ${video.findings.length}`),
  ),
);

const filters = byId("filters");

function filter() {
  const asked = Object.fromEntries(new FormData(filters));
  const words = folded(asked.words).split(/\s+/);
  const exact = ["subject", "motion", "direction"].filter((key) => asked[key]);
  const kept = bestFirst.filter(
    (finding) =>
      finding.score >= Number(asked.score) &&
      exact.every((key) => finding[key] === asked[key]) &&
      words.every((word) => finding.words.includes(word)),
  );
  byId("count").textContent = `${kept.length.toLocaleString("en")} of ${bestFirst.length.toLocaleString("en")}, best first`;
  showFindings(kept);
  const withFindings = new Set(kept.map((finding) => finding.video));
  const named = (video) => !exact.length && words.every((word) => folded(video.path).includes(word));
  showVideos(REPORT.videos.filter((video) => withFindings.has(video.number) || named(video)));
}

filters.oninput = filter;
filters.onreset = () => setTimeout(filter); // the fields are cleared only after this event
filters.onsubmit = (event) => event.preventDefault();
for (const button of document.querySelectorAll("[data-filter]")) {
  button.onclick = () => {
    filters.elements[button.dataset.filter].value = button.value;
    filter();
    filters.scrollIntoView();
  };
}
filter();
