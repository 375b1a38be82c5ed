"""Tables in the layouts of OpenFace and py-feat, with a constructed signal."""

import numpy as np
import pandas as pd

from jaxpain.face.landmarks import FROM_68, fixed_mean_shape

UNITS = (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 45)
PAIN = np.isin(UNITS, (4, 6, 7, 9, 10))
FPS = 30


def burst(rng, frames):
    return np.exp(-(((np.arange(frames) - rng.uniform(0.2, 0.8) * frames) / 9) ** 2))[:, None]


def person(rng):
    """Their units at rest, how strongly each answers to pain, and the shape of their face."""
    shape = np.zeros((68, 2))
    shape[FROM_68] = fixed_mean_shape()
    gains = rng.uniform(0.85, 1.15) * rng.uniform(0.6, 1.4, len(UNITS))
    return rng.uniform(0, 0.8, len(UNITS)), gains * PAIN, shape + rng.normal(0, 0.02, (68, 2))


def face(rng, who, score, frames=45):
    """Units from 0 to 5, with a smile and speech beside the pain, and points that say nothing."""
    rest, gains, shape = who
    units = rest + 0.3 * score * gains * burst(rng, frames) + rng.normal(0, 0.2, (frames, 17))
    for others in ((6, 12), (25, 26), (1, 2, 5)):
        units += rng.uniform(0, 2) * np.isin(UNITS, others) * burst(rng, frames)
    points = shape * rng.uniform(60, 120) + rng.uniform(200, 300, 2)
    return units.clip(0, 5), points + rng.normal(0, 0.5, (frames, 68, 2))


def _points(points, axes="xy"):
    return {f"{axis}_{n}": points[:, n, a] for a, axis in enumerate(axes) for n in range(68)}


def openface(units, points):
    frames = np.arange(len(units))
    about = {"frame": frames + 1, "face_id": 0, "timestamp": frames / FPS}
    return pd.DataFrame(
        about
        | {"confidence": 0.98, "success": 1, "eye_lmk_x_0": 1.0, "eye_lmk_X_0": 1.0}
        | {"eye_lmk_Z_0": 1.0}
        | _points(points)
        | _points(np.dstack([points, 500 + points[..., 0] / 9]), "XYZ")
        | {f"AU{unit:02d}_r": levels for unit, levels in zip(UNITS, units.T, strict=True)}
        | {f"AU{unit:02d}_c": 1.0 * (one > 1) for unit, one in zip(UNITS, units.T, strict=True)}
    )


def py_feat(units, points):
    return pd.DataFrame(
        {"FaceRectX": 200.0, "FaceScore": 0.99}
        | _points(points)
        | {f"AU{unit:02d}": levels / 5 for unit, levels in zip(UNITS, units.T, strict=True)}
        | {"input": "visit.mp4", "frame": np.arange(len(units))}
    )


def write(path, table):
    """With a space after each comma of the header, as OpenFace has."""
    rows = table.round(3).to_csv(index=False, header=False, lineterminator="\n")
    path.write_text(", ".join(table.columns) + "\n" + rows)
    return path


def study(folder, layout=openface, people=12, clips=6, seed=0):
    rng, rows = np.random.default_rng(seed), []
    for subject in range(people):
        who = person(rng)
        for clip, score in enumerate(rng.integers(0, 11, clips)):
            path = write(folder / f"p{subject}_{clip}.csv", layout(*face(rng, who, score)))
            rows.append({"landmarks": path.name, "subject": f"p{subject}", "VAS": score})
    pd.DataFrame(rows).to_csv(folder / "manifest.csv", index=False)
    return folder / "manifest.csv"
