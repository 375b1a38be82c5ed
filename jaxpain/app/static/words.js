// How numbers and states are put into words.

export function clock(seconds, decimals = 1) {
  const rounded = Number(seconds.toFixed(decimals));
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return `${Math.floor(rounded / 60)}:${rest}`;
}

export const intervalOf = ({ interval }) =>
  interval ? `90% interval ${interval[0].toFixed(1)} to ${interval[1].toFixed(1)}` : "";

export const progressOf = ({ share, frames }) =>
  share === null ? `${frames} frames` : `${Math.floor(100 * share)}%`;

export function stateOf({ state, scores }) {
  if (state !== "done") return state;
  return scores.length ? "scored" : "refused";
}

export function statusOf(recording) {
  switch (stateOf(recording)) {
    case "copying":
      return `Copying, ${progressOf(recording)}`;
    case "waiting":
      return "Waiting";
    case "working":
      return `Scoring, ${progressOf(recording)}`;
    case "failed":
      return `failed: ${recording.fault}`;
    case "refused":
      return `No score: ${recording.status}`;
    default:
      return recording.status;
  }
}
