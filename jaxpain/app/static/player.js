// The video beside its curves. `frame` is the one cursor that both of them follow.

import { about, change, get, request } from "./api.js";
import { $, clamp, element, snapshot, write } from "./dom.js";
import { Landmarks, outline } from "./landmarks.js";
import { Timeline, frameAt, stretches } from "./timeline.js";
import { clock, progressOf } from "./words.js";

const SHORTEST_VIEW_SECONDS = 2;
const ROUNDING_SECONDS = 0.001; // a browser's clock for a frame can be this far from ours
const SEARCHED_SIDE = 1920;

const MOMENTS = [$("episodes"), $("left-out")];
const video = $("video");
const timeline = new Timeline($("timeline"));
let recording, track, landmarks, watching;
let loading; // aborting it calls off the requests for the recording that was shown
let frame = 0;
let hint = ""; // about choosing a face

const pathOf = (name) => `recordings/${recording.id}/${name}`;
const duration = () => track.time.at(-1) || 1;

/** Shows `next`, which may be undefined. A recording that is scored again keeps its place. */
export async function show(next) {
  const last = recording;
  recording = next;
  if (next?.id !== last?.id) {
    video.removeAttribute("src");
    video.load();
    frame = 0;
  }
  if (["id", "version", "state"].some((key) => next?.[key] !== last?.[key])) {
    loading?.abort();
    track = undefined;
    $("player").hidden = true;
    video.pause();
    if (next?.state === "done") await load();
  } else if (track) {
    showVideo();
  }
}

async function load() {
  const { signal } = (loading = new AbortController());
  if (!recording.video) change("POST", pathOf("video"), null, signal);
  const loaded = await get(pathOf("curves.json"), signal);
  if (signal.aborted) return;
  track = loaded;
  landmarks = new Landmarks(pathOf("landmarks.f32"), signal);
  const [width, height] = track.size;
  $("picture").style.setProperty("--ratio", width / height);
  $("landmarks").setAttribute("viewBox", `0 0 ${width} ${height}`);
  $("timeline").ariaValueMax = track.time.length - 1;
  $("largest-face").hidden = !recording.face;
  $("player").hidden = false;
  listMoments();
  view(0, duration());
  showVideo();
  go(frame);
}

function showVideo() {
  if (recording.video?.state === "done" && !video.src) video.src = pathOf("video");
  $("play").disabled = !video.src || track.time.length === 1;
  $("choose-face").disabled = !video.src;
  showCaption();
}

function showCaption() {
  const { fault, state } = recording.video ?? {};
  let text = hint || (track.leftOut[frame] && `Left out: ${track.leftOut[frame]}`);
  if (!video.src) text = fault ?? "Preparing the video";
  if (state === "working") text += `, ${progressOf(recording.video)}`;
  if (video.error) text = "This browser cannot play the video. Try another browser.";
  write($("caption"), text);
}

function listMoments() {
  const item = (text, { start, end }, seconds) => {
    const onclick = () => go(frameAt(track.time, seconds));
    const span = element("span", { className: "quiet" }, ` ${clock(start)}–${clock(end)}`);
    return element("li", {}, element("button", { onclick, tabIndex: -1 }, text, span));
  };
  const labels = Object.fromEntries(about.scales.map(({ name, label }) => [name, label]));
  const episodes = track.episodes.map((episode) =>
    item(`${labels[episode.scale]} ${episode.score.toFixed(1)}`, episode, episode.peak + 1e-6),
  );
  $("episodes").replaceChildren(...episodes);
  $("left-out").replaceChildren(...stretches(track).map((gap) => item(gap.reason, gap, gap.start)));
  for (const list of MOMENTS) list.querySelector("button")?.setAttribute("tabindex", 0);
}

/** A long recording has hundreds of moments, so Tab stops once in a list, and ↑ and ↓ go through it. */
function goThrough(event) {
  const way = { ArrowUp: "previousSibling", ArrowDown: "nextSibling" }[event.key];
  const next = event.target.closest("li")?.[way]?.firstChild;
  if (way) event.preventDefault();
  next?.focus();
  next?.click();
}

/** Shows `seconds` of the curves from `start`, as far as the recording allows. */
function view(start, seconds) {
  seconds = Math.min(Math.max(seconds, SHORTEST_VIEW_SECONDS), duration());
  start = clamp(start, 0, duration() - seconds);
  timeline.show(track, start, start + seconds);
  timeline.pointAt(frame);
}

function zoom(factor) {
  const seconds = (timeline.end - timeline.start) / factor;
  view(track.time[frame] - seconds / 2, seconds);
}

/** Moves the cursor, and all that hangs on it but the video. */
async function pointAt(wanted) {
  frame = clamp(wanted, 0, track.time.length - 1);
  const [at, own, seconds] = [frame, track, track.time[frame]];
  const { start, end } = timeline;
  if (seconds < start || seconds > end) view(seconds - (end - start) / 4, end - start);
  timeline.pointAt(frame);
  const position = `${clock(seconds, 2)} · frame ${frame}`;
  write($("position"), position);
  $("timeline").ariaValueNow = frame;
  $("timeline").ariaValueText = `${position} ${track.leftOut[frame]}`;
  offer([], "");
  const points = $("show-landmarks").checked ? await landmarks.at(frame) : null;
  if (at === frame && own === track) outline(points, !track.leftOut[frame]);
}

/** The video is sent to just after the frame's start, where rounding cannot give the one before. */
function go(wanted) {
  pointAt(wanted);
  if (video.readyState) video.currentTime = track.time[frame] + ROUNDING_SECONDS;
}

function step(frames) {
  video.pause();
  go(frame + frames);
}

/** At least one frame, however slow the recording is. */
function skip(seconds) {
  go(frame + (frameAt(track.time, track.time[frame] + seconds) - frame || Math.sign(seconds)));
}

function playOrPause() {
  if (!video.paused) return step(0);
  if ($("play").disabled) return;
  if (frame === track.time.length - 1) go(0);
  video.play().catch(() => {}); // it is refused if a pause comes first
}

function followVideo(now, { mediaTime }) {
  if (track && !video.paused && !video.seeking) {
    pointAt(frameAt(track.time, mediaTime + ROUNDING_SECONDS));
  }
  watching = video.requestVideoFrameCallback(followVideo);
}

function offer(faces, text) {
  const buttons = faces.map(({ face, box }) => {
    const button = element("button", { ariaLabel: `Follow face ${face}` }, element("span", {}, face));
    const [left, top, right, bottom] = box.map((share) => 100 * share);
    button.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
    button.onclick = () => follow({ face, frame, box });
    return button;
  });
  $("faces").replaceChildren(...buttons);
  hint = text;
  showCaption();
}

function follow(choice) {
  $("show-landmarks").checked = true;
  return change("PUT", pathOf("face"), choice);
}

/** Offers the faces in this frame. A click at `point` on someone else follows them at once. */
async function chooseFace(point) {
  if (!video.readyState) return;
  if (!video.paused) step(0);
  const [at, own] = [frame, track];
  offer([], "Looking for faces");
  if (video.seeking) await new Promise((done) => video.addEventListener("seeked", done, { once: true }));
  const body = await snapshot(video, SEARCHED_SIDE);
  const faces = await (await request("faces", { method: "POST", body })).json();
  const followed = await landmarks.at(at);
  if (at !== frame || own !== track) return;
  const holding = ([x, y]) =>
    faces.find(({ box: [left, top, right, bottom] }) => left < x && x < right && top < y && y < bottom);
  const current = followed && holding(followed[about.noseTip].map((at, axis) => at / track.size[axis]));
  const clicked = point && holding(point);
  if (clicked && current && clicked !== current) return follow({ ...clicked, frame });
  offer(faces, faces.length ? "Click a face to score that person" : "No face in this frame");
  if (!point) $("faces").firstChild?.focus();
}

video.onloadedmetadata = () => {
  video.cancelVideoFrameCallback(watching);
  watching = video.requestVideoFrameCallback(followVideo);
  if (track) go(frame);
};
video.onplay = video.onpause = video.onemptied = () => write($("play"), video.paused ? "Play" : "Pause");
video.onended = () => track && pointAt(track.time.length - 1);
for (const list of MOMENTS) list.onkeydown = goThrough;
$("play").onclick = playOrPause;
$("back").onclick = () => step(-1);
$("forward").onclick = () => step(1);
$("zoom-in").onclick = () => zoom(2);
$("zoom-out").onclick = () => zoom(1 / 2);
$("show-landmarks").onchange = () => pointAt(frame);
$("choose-face").onclick = () => chooseFace();
$("largest-face").onclick = () => follow(null);
$("faces").onclick = ({ target, offsetX, offsetY }) => {
  if (target === $("faces")) chooseFace([offsetX / target.clientWidth, offsetY / target.clientHeight]);
};
$("timeline").onpointerdown = $("timeline").onpointermove = (event) => {
  if (event.type === "pointerdown" && event.button === 0) $("timeline").setPointerCapture(event.pointerId);
  if (!$("timeline").hasPointerCapture(event.pointerId)) return;
  const seconds = timeline.secondsAt(event);
  const before = frameAt(track.time, seconds);
  go(before + (track.time[before + 1] - seconds < seconds - track.time[before]));
};

const KEYS = {
  " ": playOrPause,
  ArrowLeft: ({ shiftKey }) => (shiftKey ? skip(-1) : step(-1)),
  ArrowRight: ({ shiftKey }) => (shiftKey ? skip(1) : step(1)),
  Home: () => step(-Infinity),
  End: () => step(Infinity),
  "+": () => zoom(2),
  "-": () => zoom(1 / 2),
  l: () => $("show-landmarks").click(),
  L: () => $("show-landmarks").click(),
  Escape: () => offer([], ""),
};
addEventListener("keydown", (event) => {
  const isTaken = event.target.matches(event.key === " " ? "button, input, select" : "select");
  if (!track || isTaken || event.ctrlKey || event.metaKey || event.altKey || !KEYS[event.key]) return;
  event.preventDefault();
  KEYS[event.key](event);
});
