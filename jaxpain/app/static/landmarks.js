// Outlines the face that was followed. Only the frames near the cursor are ever fetched.

import { about, request } from "./api.js";
import { $ } from "./dom.js";

const FRAMES_AT_ONCE = 500;
const NUMBERS = about.points * 2;
const BYTES = FRAMES_AT_ONCE * NUMBERS * Float32Array.BYTES_PER_ELEMENT;

export class Landmarks {
  #path;
  #signal;
  #part;
  #numbers;

  constructor(path, signal) {
    [this.#path, this.#signal] = [path, signal];
  }

  /** The [x, y] of each point, in the picture's pixels, or null where there is no face. */
  async at(frame) {
    const part = Math.floor(frame / FRAMES_AT_ONCE);
    if (part !== this.#part) [this.#part, this.#numbers] = [part, this.#fetch(part)];
    const numbers = (await this.#numbers).subarray((frame % FRAMES_AT_ONCE) * NUMBERS);
    if (Number.isNaN(numbers[0])) return null;
    return Array.from({ length: about.points }, (_, n) => [numbers[2 * n], numbers[2 * n + 1]]);
  }

  async #fetch(part) {
    const headers = { Range: `bytes=${part * BYTES}-${(part + 1) * BYTES - 1}` };
    const response = await request(this.#path, { headers, signal: this.#signal });
    return new Float32Array(await response.arrayBuffer());
  }
}

export function outline(points, isUsed) {
  const lines = points ? about.outlines.map((line) => `M${line.map((n) => points[n]).join("L")}`) : [];
  $("landmarks").firstChild.setAttribute("d", lines.join(""));
  $("landmarks").classList.toggle("unused", !isUsed);
}
