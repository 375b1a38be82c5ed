// Draws curves over time, one above another, under one cursor.
//
// A track is { time, leftOut, curves, episodes }. The first three have an entry for each frame.

import { about } from "./api.js";
import { clamp, element, write } from "./dom.js";
import { clock } from "./words.js";

const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600];
const TICK_PIXELS = 56;
const MARGIN = 2; // keeps a line at either end of its scale whole

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** The last frame that starts no later than `seconds`. */
export function frameAt(time, seconds) {
  let [low, high] = [0, time.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (time[middle] <= seconds) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** Each run of frames that were left out for one reason. It ends where the next frame starts. */
export function stretches({ time, leftOut }) {
  const found = [];
  leftOut.forEach((reason, frame) => {
    if (!reason) return;
    if (reason !== leftOut[frame - 1]) found.push({ reason, start: time[frame] });
    found.at(-1).end = time[frame + 1] ?? time[frame];
  });
  return found;
}

export class Timeline {
  #lanes = element("div");
  #axis = element("canvas", { className: "axis" });
  #cursor = element("div", { className: "cursor", hidden: true });
  #scales = [];
  #track;
  start = 0;
  end = 1;

  constructor(root) {
    root.append(this.#lanes, this.#axis, this.#cursor);
    new ResizeObserver(() => this.#draw()).observe(root);
  }

  /** Shows `track` from `start` to `end`, in seconds. */
  show(track, start, end) {
    [this.#track, this.start, this.end] = [track, start, end];
    const drawn = about.scales.filter(({ name }) => name in track.curves);
    const scales = drawn.length ? drawn : about.scales.slice(0, 1);
    if (JSON.stringify(scales) !== JSON.stringify(this.#scales)) {
      this.#scales = scales;
      this.#lanes.replaceChildren(...scales.map(lane));
    }
    this.#draw();
  }

  pointAt(frame) {
    const share = (this.#track.time[frame] - this.start) / (this.end - this.start);
    this.#cursor.hidden = !(share >= 0 && share <= 1);
    this.#cursor.style.left = `${100 * share}%`;
    this.#lanes.querySelectorAll("b").forEach((readout, number) => {
      const value = this.#track.curves[this.#scales[number].name]?.[frame];
      write(readout, value?.toFixed(1) ?? "–");
    });
  }

  secondsAt({ clientX }) {
    const { left, width } = this.#axis.getBoundingClientRect();
    return this.start + clamp((clientX - left) / width, 0, 1) * (this.end - this.start);
  }

  #draw() {
    const width = this.#axis.clientWidth;
    if (!this.#track || !width) return;
    const x = (seconds) => ((seconds - this.start) / (this.end - this.start)) * width;
    const { time, curves, episodes } = this.#track;
    const gaps = stretches(this.#track);
    const frames = [frameAt(time, this.start), frameAt(time, this.end) + 1];
    this.#lanes.querySelectorAll("canvas").forEach((canvas, number) => {
      const scale = this.#scales[number];
      const [pen, height] = [cleared(canvas), canvas.clientHeight];
      const share = (value) => (value - scale.low) / (scale.high - scale.low);
      const y = (value) => height - MARGIN - share(value) * (height - 2 * MARGIN);
      const own = episodes.filter((episode) => episode.scale === scale.name);
      shade(pen, own, x, colour("episode"));
      shade(pen, gaps, x, colour("left-out"));
      if (number === 0) nameStretches(pen, gaps, x, width);
      trace(pen, time, curves[scale.name] ?? [], frames, x, y);
    });
    this.#drawAxis(x, width);
  }

  #drawAxis(x, width) {
    const pen = cleared(this.#axis);
    const step = TICK_SECONDS.find((seconds) => x(seconds) - x(0) >= TICK_PIXELS) ?? Infinity;
    pen.fillStyle = colour("quiet");
    for (let at = Math.ceil(Math.max(this.start, 0) / step) * step; at <= this.end; at += step) {
      const text = clock(at, 0);
      const room = pen.measureText(text).width;
      pen.fillRect(x(at), 0, 1, 4);
      pen.fillText(text, clamp(x(at) - room / 2, 0, width - room), 17);
    }
  }
}

function lane({ label, low, high }) {
  const range = element("span", { className: "quiet" }, `${low} to ${high}`);
  const heading = element("p", {}, label, range, element("b"));
  return element("div", { className: "lane" }, heading, element("canvas"));
}

function cleared(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  return pen;
}

function shade(pen, spans, x, fill) {
  pen.fillStyle = fill;
  for (const { start, end } of spans) {
    pen.fillRect(x(start), 0, Math.max(x(end) - x(start), 1), pen.canvas.clientHeight);
  }
}

function nameStretches(pen, gaps, x, width) {
  pen.fillStyle = colour("warn");
  for (const { reason, start, end } of gaps) {
    const left = Math.max(x(start), 0) + 4;
    const room = Math.min(x(end), width) - left;
    if (room > 0 && room > pen.measureText(reason).width) pen.fillText(reason, left, 15);
  }
}

/** Frames that share a pixel give one stroke from their least to their most, so no peak is lost. */
function trace(pen, time, values, [first, last], x, y) {
  const columns = [];
  for (let frame = first; frame <= last; frame++) {
    const [value, at, column] = [values[frame], x(time[frame]), columns.at(-1)];
    if (value == null) continue;
    if (column && at - column.at < 1) {
      column.low = Math.min(column.low, value);
      column.high = Math.max(column.high, value);
    } else {
      columns.push({ at, low: value, high: value, follows: values[frame - 1] != null });
    }
  }
  pen.beginPath();
  for (const { at, low, high, follows } of columns) {
    pen[follows ? "lineTo" : "moveTo"](at, y(low));
    pen.lineTo(at + 0.01, y(high)); // a lone frame becomes a dot
  }
  pen.strokeStyle = colour("accent");
  Object.assign(pen, { lineWidth: 1.75, lineJoin: "round", lineCap: "round" }).stroke();
}
