// Adds files, and lists the recordings.

import { about, change, upload } from "./api.js";
import { $, element, fill, showProgress, showReferences, write } from "./dom.js";
import { intervalOf, progressOf, stateOf, statusOf } from "./words.js";

const rows = new Map();
const outgoing = new Set(); // files that the app does not have yet
let queue = Promise.resolve(); // one at a time, so that a reference precedes the videos after it
let shown;

const isFinished = ({ state }) => ["done", "failed"].includes(state);

function add(path, files) {
  for (const entry of outgoing) if (entry.fault) outgoing.delete(entry);
  for (const file of files) {
    const entry = { id: crypto.randomUUID(), name: file.name, state: "copying", share: 0 };
    outgoing.add(entry);
    queue = queue.then(async () => {
      try {
        if (file.size > about.mostBytes) throw new Error(`${file.name} ${about.tooLarge}`);
        await upload(path, file, (share) => (entry.share = share));
        outgoing.delete(entry);
      } catch ({ message }) {
        Object.assign(entry, { state: "failed", fault: message });
      }
      dispatchEvent(new Event("changed"));
    });
  }
  dispatchEvent(new Event("changed"));
}

/** What a dropped folder holds, less what is hidden. Names keep their folders, which may name a person. */
async function filesOf(entry) {
  if (entry.isFile) {
    const file = await new Promise((...settle) => entry.file(...settle));
    return [new File([file], entry.fullPath.slice(1))];
  }
  const reader = entry.createReader();
  const next = () => new Promise((...settle) => reader.readEntries(...settle));
  const within = [];
  for (let batch; (batch = await next()).length; ) within.push(...batch);
  const visible = within.filter(({ name }) => !name.startsWith("."));
  visible.sort((a, b) => a.name.localeCompare(b.name));
  return (await Promise.all(visible.map(filesOf))).flat();
}

function showRow(recording, references, isOpen) {
  const { id, name, scores: [lead] = [] } = recording;
  if (!rows.has(id)) rows.set(id, $("list").appendChild(element("li", {}, element("a"))));
  const link = rows.get(id).firstChild;
  if (!outgoing.has(recording)) link.href = `#${id}`;
  if (isOpen && link.ariaCurrent === "false") link.scrollIntoView({ block: "nearest" });
  link.ariaCurrent = isOpen;
  link.dataset.state = stateOf(recording);
  fill(link, recording, () => {
    const reference = references.find((other) => other.id === recording.reference);
    const remarks = [
      statusOf(recording),
      reference && `compared with ${reference.name}`,
      recording.face && `face ${recording.face}`,
    ];
    const bar = element("progress", { ariaHidden: true });
    showProgress(bar, recording);
    const score = lead && `${lead.label} ${lead.score.toFixed(1)} `;
    const interval = lead && element("span", { className: "quiet" }, intervalOf(lead));
    return [
      element("b", {}, name),
      element("p", {}, ...(lead ? [score, interval] : [])),
      element("p", { className: "status" }, remarks.filter(Boolean).join(" · ")),
      bar,
    ];
  });
}

function showRest({ recordings, references, reference }) {
  showReferences($("reference"), references, reference);
  $("compare-all").hidden = !reference || recordings.every((one) => one.reference === reference);
  const last = references.at(-1);
  const isRead = !last || isFinished(last);
  write($("rest-status"), isRead ? last?.fault : `Reading ${last.name}, ${progressOf(last)}`);
  $("rest").dataset.state = last?.state;
}

export function show(state, open) {
  shown = state;
  const listed = [...state.recordings, ...outgoing];
  for (const [id, row] of rows) {
    if (listed.some((recording) => recording.id === id)) continue;
    row.remove();
    rows.delete(id);
  }
  for (const recording of listed) showRow(recording, state.references, recording === open);
  $("list").append(...[...outgoing].map(({ id }) => rows.get(id)));
  const finished = state.recordings.filter(isFinished).length;
  const part = finished < listed.length ? ` (${finished} of ${listed.length})` : "";
  $("sheet").hidden = !finished;
  write($("sheet"), `Download scores.csv${part}`);
  showRest(state);
}

for (const [button, input, path] of [
  [$("add"), $("videos"), "recordings"],
  [$("add-rest"), $("rest-file"), "references"],
]) {
  button.onclick = () => input.click();
  input.onchange = () => {
    add(path, [...input.files]);
    input.value = "";
  };
}

$("rest").hidden = !about.takesReference;
$("reference").onchange = ({ target }) => change("PUT", "reference", { reference: target.value });
$("compare-all").onclick = async () => {
  const { recordings, reference } = shown;
  for (const { id } of recordings.filter((one) => one.reference !== reference)) {
    await change("PUT", `recordings/${id}/reference`, { reference });
  }
};

addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.toggle("dropping", event.dataTransfer.types.includes("Files"));
});
addEventListener("dragleave", () => document.body.classList.remove("dropping"));
addEventListener("drop", async (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
  const found = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesOf(entry) : item.getAsFile();
  });
  add("recordings", (await Promise.all(found)).flat());
  if (items.length && location.hash === "#camera") location.hash = "";
});
addEventListener("beforeunload", (event) => {
  if ([...outgoing].some(({ fault }) => !fault)) event.preventDefault();
});
