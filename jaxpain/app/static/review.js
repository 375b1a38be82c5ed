// The recording that is open: its scores, its reference and its downloads.

import { about, change } from "./api.js";
import { $, element, fill, showProgress, showReferences, write } from "./dom.js";
import * as player from "./player.js";
import { intervalOf, stateOf, statusOf } from "./words.js";

const removed = new Set(); // a state that was already on its way still lists these

function scoreItem(scored) {
  const value = element("dd", {}, element("b", {}, scored.score.toFixed(1)));
  const interval = element("dd", { className: "quiet" }, intervalOf(scored));
  return element("div", {}, element("dt", {}, scored.label), value, interval);
}

function summaryItem([name, value]) {
  const text = Number.isInteger(value) ? value : value.toFixed(1);
  const term = element("dt", {}, name.replaceAll("_", " "));
  return element("div", { className: "summary" }, term, element("dd", {}, text));
}

export function show(recording, references) {
  $("review").hidden = !recording;
  player.show(removed.has(recording?.id) ? undefined : recording);
  if (!recording) return;
  const { id, name, scores = [], summary = {} } = recording;
  const path = `recordings/${id}`;
  $("review").dataset.state = stateOf(recording);
  write($("name"), name);
  write($("status"), statusOf(recording));
  $("status").ariaBusy = recording.state === "working";
  fill($("scores"), [scores, summary], () => [
    ...scores.map(scoreItem),
    ...Object.entries(summary).map(summaryItem),
  ]);
  showProgress($("progress"), recording);

  $("own-rest").hidden = !about.takesReference || !references.length;
  showReferences($("own-reference"), references, recording.reference);
  $("own-reference").onchange = ({ target }) =>
    change("PUT", `${path}/reference`, { reference: target.value });

  $("downloads").hidden = recording.state !== "done";
  for (const link of $("downloads").children) {
    link.href = `${path}/${link.dataset.file}`;
    link.download = `${name.replace(/\.[^.]*$/, "")}.${link.dataset.file}`;
  }
  $("remove").onclick = async ({ detail: clicks }) => {
    // The second click of a double click would fall on the next recording's button.
    if (clicks > 1 || removed.has(id)) return;
    removed.add(id);
    player.show(undefined);
    await change("DELETE", path);
    $("add").focus();
  };
}
