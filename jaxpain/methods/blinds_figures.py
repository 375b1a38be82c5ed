"""The part of the report that is about the shutter blinds and the features chosen from them."""

import numpy as np
import pandas as pd

from jaxpain.face.crop import SIDE, points_in_crop
from jaxpain.features.blinds import CUTS
from jaxpain.methods.figures import Bars, Curves, Details, Faces, Figure, Panel, Photos, chosen
from jaxpain.scales import GROUP_NAMES


def strips(details: Details, photos: Photos) -> Faces:
    outline = None if photos else points_in_crop(np.array(details["example"]["landmarks"]))
    panels = [
        Panel(
            f"{cut} strips" if cut > 1 else "whole face",
            photos.get("crop"),
            outline,
            np.array([[(0, y), (SIDE, y)] for y in np.linspace(0, SIDE, cut + 1)]),
        )
        for cut in CUTS
    ]
    return Faces("blinds", "The 21 strips and the whole face, for one frame.", panels)


def selection(details: Details, label: str) -> list[Figure]:
    folds = details["folds"]
    losses = {f"fold {n}": (fold["inca_k"], fold["inca_losses"]) for n, fold in enumerate(folds)}
    names = [f"{n + 1}/{cut}" if cut > 1 else "whole" for cut in CUTS for n in range(cut)]
    counts = np.mean([np.bincount(fold["strips"], minlength=len(names)) for fold in folds], axis=0)
    samples = {
        GROUP_NAMES[group]: (range(1, len(sample) + 1), sample)
        for group, sample in zip(folds[0]["sample_groups"], folds[0]["samples"], strict=True)
    }
    return [
        Curves("inca", "INCA's loss against k, and the chosen k.", losses, "k", "1-NN error", True),
        Bars(
            "strips",
            "Where the selected features come from. 1/4 is the top quarter.",
            pd.DataFrame({"features": counts}, pd.Index(names, name="strip")),
            "features, mean of folds",
        ),
        Curves(
            "samples",
            f"The selected features of one training frame of each {label}.",
            samples,
            "feature, best first",
            "scaled value",
        ),
        chosen([{"features": len(fold["strips"])} for fold in folds]),
    ]
