// Plays one video under its marks, and keeps its time in the address.
"use strict";

const INTO_FRAME_S = 0.01; // a seek to a frame's very start can land on the one before
const RECORD_EVERY_S = 1; // browsers refuse to rewrite an address much more often

const player = byId("player");
const film = player.querySelector("video");
let current = null;
let stopAt = Infinity;
let drawn = [];
let followed = null;

function seekInFilm(filmSeconds) {
  stopAt = Infinity;
  say("left-out", "");
  film.currentTime = Math.max(0, Math.min(filmSeconds + INTO_FRAME_S, filmLength(current)));
}

function seek(seconds) {
  seekInFilm(filmTime(current, seconds));
  if (!isCopied(current, seconds)) say("left-out", `${moment(current, seconds)} is not in this report, which has only the footage around its findings.`);
}

function playUntil(seconds) {
  stopAt = seconds;
  film.play().catch(() => {}); // a file that is missing has its own message
}

const toggle = () => (film.paused ? playUntil(Infinity) : film.pause());
const filmTimeShown = () => Math.max(0, film.currentTime - INTO_FRAME_S + 1e-5); // the browser rounds a time down
const timeShown = () => sourceTime(current, filmTimeShown());

function showPlayer(asked, keepsTime) {
  const video = videosById.get(asked.video) ?? null;
  if (video !== current) {
    current = video;
    parts.clear();
    if (!video) {
      film.pause();
      return player.close();
    }
    say("trouble", "");
    byId("title").textContent = video.path;
    byId("stage").style.setProperty("--aspect", video.width / video.height);
    byId("overlay").setAttribute("viewBox", `0 0 ${video.width} ${video.height}`);
    byId("known-areas").replaceChildren(...areasOf(REPORT.areas, video.camera).map(areaShape));
    byId("position").max = filmLength(video);
    film.src = `${REPORT.media}/${video.name}.mp4`;
    if (!player.open) player.showModal();
    layOutTimeline(video);
    keepsTime = false;
  }
  if (!video) return;
  if (!keepsTime) seek(Number(asked.t ?? video.excerpts[0].start_s));
  byId("everyone").hidden = !asked.object;
  singleOutRow(asked.object);
  drawn = followed = null;
}

function keepInStep() {
  if (current && !film.seeking) {
    const time = sourceTime(current, film.currentTime);
    if (time >= stopAt - 0.1 && !film.paused) film.pause();
    const marks = byId("show-marks").checked ? marksAt(current, time) : [];
    if (marks.length !== drawn?.length || marks.some((mark, number) => mark !== drawn[number])) drawMarks(current, (drawn = marks), state.object);
    if (time !== followed) {
      follow(current, (followed = time), state.object);
      byId("position").value = film.currentTime;
      byId("time").value = hasClock(current) ? `${moment(current, time)} · ${elapsed(time)}` : elapsed(time);
    }
  }
  requestAnimationFrame(keepInStep);
}

function recordTime(least) {
  if (current && film.readyState && Math.abs(timeShown() - Number(state.t ?? 0)) >= least) note({ t: timeShown().toFixed(2) });
}

film.ontimeupdate = () => film.paused || recordTime(RECORD_EVERY_S);
film.onseeked = () => recordTime(0.01);
film.onplay = () => (byId("play").textContent = "Pause");
film.onpause = film.onemptied = () => {
  byId("play").textContent = film.paused ? "Play" : "Pause";
  recordTime(0.01);
};
film.onerror = () => say("trouble", `This video is missing from the report: ${film.getAttribute("src")}. Copy the report's whole folder, or write it again.`);

byId("stage").onclick = byId("play").onclick = toggle;
byId("position").oninput = ({ target }) => seekInFilm(Number(target.value));
byId("everyone").onclick = () => go({ object: "" }, true);
byId("close").onclick = () => player.close();
player.onclose = () => current && !player.open && go({ video: "", object: "", t: "" });
addEventListener("resize", () => (drawn = followed = null));
addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1, " ": 0 }[event.key];
  if (!current || step === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  if (step) seekInFilm(filmTimeShown() + step);
  else if (!event.repeat) toggle();
});
addEventListener("keyup", (event) => current && event.key === " " && event.preventDefault()); // or a button would take it too
keepInStep();
