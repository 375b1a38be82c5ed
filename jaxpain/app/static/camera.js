// The live view. A picture is taken only when the last is answered, so frames are dropped, never queued.

import { STOPPED, about } from "./api.js";
import { $, snapshot, write } from "./dom.js";
import { Timeline } from "./timeline.js";

const SECONDS_SHOWN = 30;
const SECONDS_BETWEEN_PICTURES = 1 / 30;
const LONGEST_SIDE = 960;

const video = $("live");
const timeline = new Timeline($("live-timeline"));
let running; // aborting it turns the camera off

function draw(samples) {
  const names = new Set(samples.flatMap(({ values }) => Object.keys(values ?? {})));
  const track = {
    time: samples.map(({ time }) => time),
    leftOut: samples.map(({ values, status }) => (values ? "" : status.split(";")[0])),
    curves: Object.fromEntries(
      [...names].map((name) => [name, samples.map(({ values }) => values?.[name])]),
    ),
    episodes: [],
  };
  const end = Math.max(track.time.at(-1) ?? 0, SECONDS_SHOWN);
  timeline.show(track, end - SECONDS_SHOWN, end);
  timeline.pointAt(samples.length - 1);
}

function score(signal) {
  const socket = new WebSocket(new URL("camera", location.href.replace("http", "ws")));
  const began = performance.now();
  const now = () => (performance.now() - began) / 1000;
  let samples = [];
  let time;
  const send = async () => {
    if (signal.aborted) return socket.close();
    time = now();
    socket.send(await snapshot(video, LONGEST_SIDE));
  };
  socket.onopen = send;
  socket.onmessage = ({ data }) => {
    setTimeout(send, 1000 * (time + SECONDS_BETWEEN_PICTURES - now()));
    if (signal.aborted) return;
    const { values, status, note, restLeft } = JSON.parse(data);
    samples = [...samples.filter((old) => old.time > time - SECONDS_SHOWN), { time, values, status }];
    draw(samples);
    write($("live-status"), status);
    write($("live-note"), note);
    write($("live-caption"), restLeft ? `Keep the face at rest: ${Math.ceil(restLeft)}` : "");
    $("take-rest").disabled = false;
  };
  socket.onclose = () => signal.aborted || stop(STOPPED);
  $("take-rest").onclick = () => socket.send("rest");
}

async function start() {
  const { signal } = (running = new AbortController());
  write($("switch"), "Stop the camera");
  write($("live-caption"), "Starting");
  try {
    const stream = await navigator.mediaDevices.getUserMedia({ video: { width: LONGEST_SIDE } });
    const release = () => stream.getTracks().forEach((track) => track.stop());
    if (signal.aborted) return release();
    signal.onabort = release;
    stream.getVideoTracks()[0].onended = () => stop("The camera was disconnected.");
    video.srcObject = stream;
    await video.play();
  } catch ({ message }) {
    const fix = "Connect one, and allow this page to use it.";
    return signal.aborted || stop(`No camera could be opened (${message}). ${fix}`);
  }
  video.parentElement.style.setProperty("--ratio", video.videoWidth / video.videoHeight);
  score(signal);
}

export function stop(reason = "The camera is off") {
  running?.abort();
  running = video.srcObject = null;
  write($("switch"), "Start the camera");
  write($("live-caption"), reason);
  write($("live-status"), "");
  write($("live-note"), "");
  $("take-rest").disabled = true;
}

$("switch").onclick = () => (running ? stop() : start());
$("take-rest").hidden = !about.takesReference;
draw([]);
stop();
