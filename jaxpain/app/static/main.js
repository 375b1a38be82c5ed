// Keeps the page in step with the app's state. The address says what is open.

import { STOPPED, about, get } from "./api.js";
import * as camera from "./camera.js";
import { $, write } from "./dom.js";
import * as list from "./list.js";
import * as review from "./review.js";

const POLL_MILLISECONDS = 500;
let state = await get("state");
let [asked, answered] = [0, 0];

function show() {
  const isCamera = location.hash === "#camera";
  const chosen = state.recordings.find(({ id }) => `#${id}` === location.hash);
  const open = isCamera ? undefined : (chosen ?? state.recordings[0]);
  $("camera").hidden = $("to-recordings").ariaCurrent = !isCamera;
  $("recordings").hidden = $("to-camera").ariaCurrent = isCamera;
  $("empty").hidden = state.recordings.length > 0;
  if (!isCamera) camera.stop();
  list.show(state, open);
  review.show(open, state.references);
}

async function refresh() {
  const turn = ++asked;
  const latest = await get("state").catch(() => undefined);
  if (turn < answered) return;
  answered = turn;
  state = latest ?? state;
  if (!latest) write($("problem"), STOPPED);
  else if ($("problem").textContent === STOPPED) write($("problem"), "");
  show();
}

async function poll() {
  await refresh();
  setTimeout(poll, POLL_MILLISECONDS * ($("problem").textContent === STOPPED ? 20 : 1));
}

write($("model"), about.model);
write($("notes"), about.notes.join(" "));
write($("limit"), about.mostBytes / 1e9);
addEventListener("changed", refresh);
addEventListener("hashchange", () => {
  write($("problem"), "");
  show();
});
addEventListener("unhandledrejection", (event) => {
  if (event.reason.name === "AbortError") event.preventDefault(); // the page itself called it off
  else write($("problem"), event.reason.message);
});
poll();
