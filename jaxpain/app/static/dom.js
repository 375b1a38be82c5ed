// Small helpers. Text only ever enters the page as text.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Leaves unchanged text alone, so that a screen reader does not repeat it. */
export function write(node, text) {
  if (node.textContent !== (text ?? "")) node.textContent = text;
}

/** Builds the children again only when `facts` have changed, so that the focus stays put. */
export function fill(node, facts, build) {
  const key = JSON.stringify(facts);
  if (node.builtFrom !== key) node.replaceChildren(...build());
  node.builtFrom = key;
}

export function showProgress(bar, { state, share }) {
  bar.hidden = !["copying", "waiting", "working"].includes(state);
  if (state === "working" && share === null) bar.removeAttribute("value");
  else bar.value = share ?? 0;
}

export function showReferences(select, references, chosen) {
  const offered = references.filter(({ id, fault }) => !fault || id === chosen);
  fill(select, [offered.map(({ id }) => id), chosen], () => [
    new Option("No reference", ""),
    ...offered.map(({ id, name }) => new Option(name, id, false, id === chosen)),
  ]);
}

/** What `video` shows now, as a JPEG. */
export function snapshot(video, longestSide) {
  const shrink = Math.min(longestSide / Math.max(video.videoWidth, video.videoHeight), 1);
  const canvas = new OffscreenCanvas(video.videoWidth * shrink, video.videoHeight * shrink);
  canvas.getContext("2d").drawImage(video, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type: "image/jpeg", quality: 0.95 });
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
