"""The peer of jaxpain's commands: what an expert would write with MediaPipe for the same job.

It checks no frame, draws no page and gives no interval. It runs on MediaPipe's Python, so it keeps
to Python 3.12 and does not import jaxpain.

    python -m benchmarks.pipeline track VIDEO FILE
    python -m benchmarks.pipeline grimace TASK VIDEO FILE
    python -m benchmarks.pipeline train RUNTIME NETWORK MANIFEST DIR
    python -m benchmarks.pipeline predict RUNTIME NETWORK MODEL DIR VIDEO...
"""

import csv
import sys
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import cv2
import mediapipe
import numpy as np

from benchmarks.runtimes import RUNTIMES, cores

# Vertices of the mesh, and where they lie on an upright face of 224 pixels.
ANCHORS = {
    105: 46 + 14.2j,
    334: 177 + 14.2j,
    33: 38.7 + 52.6j,
    133: 82.9 + 54.7j,
    362: 139.2 + 54.7j,
    263: 184 + 52.6j,
    4: 110.4 + 101.6j,
    61: 68.9 + 156.9j,
    291: 153.5 + 156.7j,
    17: 111 + 176j,
}
TEMPLATE = np.array([*ANCHORS.values()])
SIDE, SHORTER_SIDE = 112, 540  # of a patch, and the least to which a large frame is shrunk
_Y, _X = (np.indices((SIDE, SIDE)) + 0.5) / SIDE
OVAL = (np.hypot((_X - 0.5) / 0.46, (_Y - 0.46) / 0.56) < 1).astype(np.float32)
SMOOTHING, PENALTY, ROUNDS, FOLDS = 7, 0.3, 3, 5
AHEAD = 8  # frames


def frames(video):
    """(milliseconds, RGB), decoded and converted ahead on other threads."""
    with av.open(str(video)) as container, ThreadPoolExecutor(1) as thread:
        container.streams.video[0].thread_type = "AUTO"
        decoded, converter = container.decode(video=0), av.video.reformatter.VideoReformatter()

        def read():
            if (frame := next(decoded, None)) is None:
                return None
            factor = max(min(frame.width, frame.height) // SHORTER_SIDE, 1)
            size = frame.width // factor, frame.height // factor
            small = converter.reformat(frame, *size, "rgb24", interpolation="FAST_BILINEAR")
            pixels = np.ascontiguousarray(small.to_ndarray())
            pixels.flags.writeable = False  # lets MediaPipe skip a copy
            return round(1000 * frame.time), pixels

        pending = deque(thread.submit(read) for _ in range(AHEAD))
        while frame := pending.popleft().result():
            pending.append(thread.submit(read))
            yield frame


def meshes(video):
    with mediapipe.solutions.face_mesh.FaceMesh() as tracker:
        for _, pixels in frames(video):
            if found := tracker.process(pixels).multi_face_landmarks:
                yield pixels, found[0].landmark


def _spread(image):
    small = cv2.resize(image, (28, 28), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), 4), (SIDE, SIDE))


SPREAD_OVAL = _spread(OVAL)


def patch(pixels, mesh):
    """The face, upright, grey and evenly lit."""
    height, width, _ = pixels.shape
    points = np.array([mesh[n].x * width + 1j * mesh[n].y * height for n in ANCHORS])
    centred = TEMPLATE - TEMPLATE.mean()
    step = np.vdot(centred, points) / np.vdot(centred, centred)
    corner = points.mean() - step * TEMPLATE.mean()
    matrix = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    face = cv2.warpAffine(pixels, matrix, (224, 224), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    grey = cv2.cvtColor(face, cv2.COLOR_RGB2GRAY)
    grey = cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
    grey = cv2.GaussianBlur(grey, (0, 0), 0.6)
    relief = grey / (_spread(grey * OVAL) / SPREAD_OVAL + 1)
    mean, deviation = cv2.meanStdDev(relief, mask=OVAL.astype(np.uint8))
    levels = (relief - mean.item()) * (28 / (deviation.item() + 1e-3)) * OVAL + 128
    return levels.round().clip(0, 255).astype(np.uint8)[..., None]


def each_frame(runtime, network, videos, finish):
    """For each video, `finish` of each face's features.

    Each core tracks a video of its own, and the network follows on a thread for each core.
    """
    grid = RUNTIMES[runtime](network, "float32", threads=1, batch=1)
    with ThreadPoolExecutor(cores()) as trackers, ThreadPoolExecutor(cores()) as workers:

        def read(face):
            return finish(grid(face[None])[0])

        def follow(video):
            jobs = [workers.submit(read, patch(*found)) for found in meshes(video)]
            return np.array([job.result() for job in jobs])

        return list(trackers.map(follow, videos))


def smoothed(readings):
    window = np.ones(min(SMOOTHING, len(readings)))
    return np.convolve(readings, window, "same") / np.convolve(
        np.ones(len(readings)), window, "same"
    )


def fit(clips, scores):
    """Ridge regression takes turns with the choice of each clip's strongest moment."""
    rows = np.array([clip.mean(axis=0) for clip in clips])
    variance = rows.var(axis=0)
    spread = np.sqrt(len(variance) * (variance + variance.mean()))
    for done in range(ROUNDS + 1):
        mean = rows.mean(axis=0)
        table = (rows - mean) / spread
        dual = np.linalg.solve(
            table @ table.T + PENALTY * np.eye(len(rows)), scores - scores.mean()
        )
        weights = (dual @ table / spread).astype(np.float32)
        if done < ROUNDS:
            firsts = [max(smoothed(clip @ weights).argmax() - SMOOTHING // 2, 0) for clip in clips]
            windows = zip(clips, firsts, strict=True)
            rows = np.array([clip[first:][:SMOOTHING].mean(axis=0) for clip, first in windows])
    return weights, scores.mean() - mean @ weights


def train(runtime, network, manifest, out):
    """Cross-validates by subject, and then fits on everyone."""
    with open(manifest, newline="") as file:
        _, *rows = csv.reader(file)
    names, subjects, scores = map(np.array, zip(*rows, strict=True))
    videos = [Path(manifest).parent / name for name in names]
    clips, scores = each_frame(runtime, network, videos, np.asarray), scores.astype(float)
    folds, predictions = np.unique(subjects, return_inverse=True)[1] % FOLDS, np.zeros(len(clips))
    for fold in np.unique(folds):
        kept = np.flatnonzero(folds != fold)
        weights, bias = fit([clips[number] for number in kept], scores[kept])
        for number in np.flatnonzero(folds == fold):
            predictions[number] = smoothed(clips[number] @ weights).max() + bias
    _write(Path(out, "predictions.csv"), zip(names, scores, predictions, strict=True))
    np.savez(Path(out, "model.npz"), *fit(clips, scores))


def predict(runtime, network, model, out, *videos):
    weights, bias = np.load(Path(model, "model.npz")).values()
    readings = each_frame(runtime, network, videos, lambda features: (features * weights).sum())
    curves = [smoothed(one) + bias for one in readings]
    for video, curve in zip(videos, curves, strict=True):
        _write(Path(out, f"{Path(video).stem}.csv"), enumerate(curve))
    _write(Path(out, "scores.csv"), zip(videos, map(np.max, curves), strict=True))


def track(video, out):
    points = ((mesh[n] for n in range(0, 462, 7)) for _, mesh in meshes(video))  # 66 of them
    _write(out, ([f"{value:.4f}" for p in face for value in (p.x, p.y)] for face in points))


def grimace(task, video, out):
    """Each frame's blendshapes."""
    vision, rows = mediapipe.tasks.vision, []
    options = vision.FaceLandmarkerOptions(
        mediapipe.tasks.BaseOptions(model_asset_path=task),
        vision.RunningMode.VIDEO,
        output_face_blendshapes=True,
    )
    with vision.FaceLandmarker.create_from_options(options) as landmarker:
        for time, pixels in frames(video):
            image = mediapipe.Image(mediapipe.ImageFormat.SRGB, pixels)
            for shapes in landmarker.detect_for_video(image, time).face_blendshapes:
                rows.append([time, *(f"{shape.score:.4f}" for shape in shapes)])
    _write(out, rows)


def _write(path, rows):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows(rows)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    {job.__name__: job for job in (track, grimace, train, predict)}[sys.argv[1]](*sys.argv[2:])
