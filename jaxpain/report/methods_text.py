"""A paper's methods paragraph, written from what a run really did."""

from collections.abc import Iterator

from jaxpain.evaluation import baselines, bootstrap, significance
from jaxpain.evaluation.runs import Run
from jaxpain.evaluation.summary import WITH_REFERENCE
from jaxpain.methods import descriptions
from jaxpain.report import tables
from jaxpain.report.page import Text

SPLITS = {
    "subject": "{folds}-fold cross-validation in which each subject belonged to one fold",
    "loso": "cross-validation that left out each of the {folds} subjects in turn",
    "video": "{folds}-fold cross-validation over videos, not subjects",
    "random_frames": "{folds}-fold cross-validation over frames that were split at random",
}


def methods_text(run: Run) -> Text:
    paragraph = " ".join([*_data(run), *_model(run), *_statistics(run)])
    works = [work for cited, work in descriptions.WORKS.items() if cited in paragraph]
    caption = (
        "Written from this run's settings. Add who the subjects were, and how they were rated."
    )
    return Text("methods", caption, [paragraph, *works])


def _data(run: Run) -> Iterator[str]:
    data, refused = run.data, len(run.refused)
    yield (
        f"We analysed {data['videos']} {'synthetic ' * data['synthetic']}recordings of "
        f"{data['subjects']} subjects with jaxpain {run.record['versions']['jaxpain']}."
    )
    if refused:
        were = "was" if refused == 1 else "were"
        yield f"A further {refused} could not be scored and {were} left out."
    if data.get("tables"):
        yield "The recordings were tables of facial measures from another program, without video."
    elif data.get("own_landmarks"):
        yield "Facial landmarks came with the recordings."
    elif "own_landmarks" in data:
        yield (
            "Faces were tracked with MediaPipe's face mesh (Kartynnik et al., 2019), and frames in "
            "which the face was covered, too small, too dark or turned away were left out."
        )
    fps = run.record.get("model", data)["fps"]
    yield f"Recordings were read at {fps:g} frames a second."


def _model(run: Run) -> Iterator[str]:
    method, saved = run.config["method"], run.record.get("model")
    if saved is None:
        yield descriptions.TRAINED[method](run.config, _features(run))
        if both := run.metrics[run.lead].get(WITH_REFERENCE):
            yield f"For {both['n']} recordings, rest was read from a reference recording."
        split = SPLITS[run.protocol].format(folds=len(run.details["folds"]))
        yield f"Predictions came from {split} (seed {run.config['seed']})."
        return
    if method in descriptions.BUILT_IN:
        yield descriptions.BUILT_IN[method]
        return
    trained = "beforehand"
    if facts := saved["data"]:
        yield descriptions.TRAINED[method](saved["config"], saved["features"])
        trained = f"on {facts['videos']} recordings of {facts['subjects']} subjects"
    yield f"The {method} model had been trained {trained}, and was applied without any change."
    if saved["checked_unseen"]:
        yield "None of the files was among those that it had been trained on."


def _features(run: Run) -> str | None:
    return run.details.get("features", "embedding")  # format 1 had no other


def _statistics(run: Run) -> Iterator[str]:
    figures, scale = run.metrics[run.lead], run.scale(run.lead)
    label = f"{run.label(run.lead)} ({scale.low:g} to {scale.high:g})"
    if tables.is_classes(run):
        yield (
            f"The outcome was the {run.label(run.lead)} of each frame. We report the unweighted "
            "average recall, and compared it with that of the commonest group in training."
        )
    elif not tables.has_errors(run):
        yield (
            f"We report its Pearson correlation with {label}, overall and within subjects, and the "
            f"area under the ROC curve for a score of {figures['cut']:g} or more."
        )
        if run.predictions.frame.notna().any():
            yield "Each movement was compared with the nearest coded action units, frame by frame."
    else:
        rows = run.rows()
        rounded = "rounded " * bool((rows.rounded % 1 == 0).all())
        yield (
            f"The outcome was {label}. We report the mean absolute error of the {rounded}"
            "predictions; Pearson's r, overall and within subjects; ICC(3,1) and ICC(2,1) (Shrout "
            "and Fleiss, 1979); the bias and the limits of agreement for repeated measures (Bland "
            "and Altman, 2007); and the area under the ROC curve, sensitivity and specificity for "
            f"a score of {figures['cut']:g} or more."
        )
        measures = [
            words for name, words in baselines.MEASURES.items() if f"beats_{name}" in figures
        ]
        lines = f", and with a median regression on {' and another on '.join(measures)}"
        yield f"The error was compared with that of the median score{lines * bool(measures)}."
    yield (f"The 95% intervals are percentiles of {bootstrap.RESAMPLES:,} resamples of subjects.")
    if tables.has_errors(run):
        yield (
            "A baseline counted as beaten if the interval of the gain lay above zero and a "
            f"one-sided sign-flip test over subjects gave p of at most {significance.LEVEL}."
        )
    if headings := list(figures.get("by_group", ())):
        yield f"Results and refusals were also broken down by {' and by '.join(headings)}."
