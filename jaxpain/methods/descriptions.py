"""Each method in the words of a paper, from a run's settings, with the works that it rests on."""

from collections.abc import Callable

from jaxpain.runtime.files import Settings

# By the words that cite it in a text.
WORKS = {
    "Barua et al., 2022": "Barua et al. (2022). Automated detection of pain levels using deep "
    "feature extraction from shutter blinds-based dynamic-sized horizontal patches with facial "
    "images.",
    "Bland and Altman, 2007": "Bland JM, Altman DG (2007). Agreement between methods of "
    "measurement with multiple observations per individual. J Biopharm Stat 17(4):571-582.",
    "Erekat et al., 2020": "Erekat et al. (2020). Enforcing multilabel consistency for automatic "
    "spatio-temporal assessment of shoulder pain intensity.",
    "Kartynnik et al., 2019": "Kartynnik Y, Ablavatski A, Grishchenko I, Grundmann M (2019). "
    "Real-time facial surface geometry from monocular video on mobile GPUs. arXiv:1907.06724.",
    "Liu et al., 2017": "Liu et al. (2017). DeepFaceLIFT: interpretable personalized models for "
    "automatic estimation of self-reported pain. arXiv:1708.04670.",
    "Prkachin and Solomon, 2008": "Prkachin KM, Solomon PE (2008). The structure, reliability and "
    "validity of pain expression: evidence from patients with shoulder pain. Pain 139(2):267-274.",
    "Shrout and Fleiss, 1979": "Shrout PE, Fleiss JL (1979). Intraclass correlations: uses in "
    "assessing rater reliability. Psychol Bull 86(2):420-428.",
}
OUTPUTS = {
    "grid": "an early layer, averaged to a 7 x 7 grid,",
    "embedding": "the last hidden layer",
}


def _backbone(config: Settings) -> str:
    model = config["model"]
    weights = {"pretrained": "pretrained on ImageNet", "random": "with random weights"}
    width = f" at {model['width']:g} of its width" * (model["width"] != 1)
    return (
        f"{model['backbone']}{width} ({weights.get(model['weights'], 'with weights from a file')})"
    )


def _pooled(config: Settings, features: str | None) -> str:
    read = "the table's measures"
    if features:
        read = f"{OUTPUTS[features]} of {_backbone(config)}"
    return (
        f"Each frame was described by {read}. Ridge regression gave each frame a reading, which "
        "was averaged over a quarter of a second and adjusted for the person's face at rest. A "
        "video's score was that of its strongest moment."
    )


def _cnn_gru(config: Settings, features: str | None) -> str:
    model, train, grid = config["model"], config["train"], config["eval"]["grid"]
    names = {"lr": "learning rate", "dropout": "dropout", "l2": "weight penalty"}
    values = {key: grid[key] if config["eval"]["search"] else [train[key]] for key in names}
    settings = "; ".join(
        f"{name} {' or '.join(f'{value:g}' for value in values[key])}"
        for key, name in names.items()
    )
    chosen = "settings and the epoch were" if config["eval"]["search"] else "epoch was"
    return (
        f"Each frame was described by {OUTPUTS[features or 'embedding']} of {_backbone(config)}, "
        f"which was {'trained further' if model['train_backbone'] else 'frozen'}. A gated "
        f"recurrent unit with {model['layers']} layers of {model['hidden']} units read the frames "
        f"in order (Erekat et al., 2020). It was trained with Adam for at most {train['epochs']} "
        f"epochs ({settings}), with a weight of {train['alpha']:g} on the absolute error and the "
        f"rest on the consistency of the scales. The {chosen} chosen within the training folds."
    )


def _blinds(config: Settings, features: str | None) -> str:
    options = config["blinds"]
    where = "on all frames, before the split" if options["select_on_all"] else "on training frames"
    return (
        f"Each face and 21 horizontal strips of it were described by the outputs of "
        f"{_backbone(config)} (Barua et al., 2022). Iterative neighbourhood component analysis "
        f"chose from {options['k_min']} to {options['k_max']} of these features {where}, and a "
        f"classifier ({options['classifier']}) gave each frame one of four groups of the Prkachin "
        "and Solomon Pain Intensity (Prkachin and Solomon, 2008)."
    )


def _deepfacelift(config: Settings, features: str | None) -> str:
    return (
        f"A dense network was trained on each frame's landmarks for {config['train']['epochs']} "
        f"epochs at a learning rate of {config['train']['lr']:g}, and a Gaussian process gave a "
        "video's score from statistics of its outputs, after DeepFaceLIFT (Liu et al., 2017)."
    )


# They take the config, and the kind of features that the run's backbone gave, if it had one.
TRAINED: dict[str, Callable[[Settings, str | None], str]] = {
    "pooled": _pooled,
    "cnn_gru": _cnn_gru,
    "blinds": _blinds,
    "deepfacelift": _deepfacelift,
}
BUILT_IN = {
    "grimace": "The built-in grimace measure, which is not trained, read facial movements from "
    "the shape of the face, relative to its rest, and summed them after the formula of the "
    "Prkachin and Solomon Pain Intensity (Prkachin and Solomon, 2008). A video's score was its "
    "highest sustained value."
}
