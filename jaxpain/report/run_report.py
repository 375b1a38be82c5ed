"""report.html of a run."""

import numpy as np
import pandas as pd

from jaxpain.data.dataset import Dataset
from jaxpain.errors import InputError
from jaxpain.evaluation import runs
from jaxpain.evaluation.runs import Run
from jaxpain.face.crop import Face
from jaxpain.models.blinds import CUTS
from jaxpain.report import faces, plots, tables
from jaxpain.report.page import Item, Page, Plot, Table
from jaxpain.scales import GROUP_NAMES

SPLITS = {
    "subject": "folds by subject",
    "loso": "folds, each leaving one subject out",
    "video": "folds by video",
    "random_frames": "folds of random frames",
}


def write_report(run: Run, photos: bool = False) -> None:
    """With `photos`, faces are shown as they are, which identifies the people."""
    data = Dataset(run.data["folder"]) if photos else None
    if data and data.fingerprint != run.data["fingerprint"]:
        raise InputError(f"{data.folder} is no longer this run's data. Leave out --photos.")
    split = f"{len(run.details['folds'])} {SPLITS[run.protocol]}"
    caption = (
        f"Held-out results over {split}. The baseline is the best constant of the training folds. "
        "Coverage is measured on subjects who did not set the interval's width."
    )
    versions = ", ".join(f"{name} {version}" for name, version in run.record["versions"].items())
    page = Page(
        f"{run.folder.name}: {run.config['method']}, {split}",
        *tables.headline(run),
        run.notes,
        {
            "Results": [Table("results", caption, tables.results(run))],
            "The data": _data(run, data),
            "The errors": _errors(run),
            "The fit": _fit(run),
            "Scores over time": _timelines(run, data),
        },
        f"95% intervals are from a bootstrap over subjects. Run with {versions}.",
    )
    page.export(run.folder)
    page.write(run.folder / runs.REPORT)


def _data(run: Run, data: Dataset | None) -> list[Item]:
    lengths = pd.DataFrame(run.details["videos"]).groupby("subject").frames
    items: list[Item] = [
        plots.bars(
            Plot("videos_by_subject", "Videos of each subject."),
            lengths.size().to_frame(),
            "videos",
        ),
        plots.bars(
            Plot("lengths_by_subject", "Mean length of each subject's videos, and its deviation."),
            lengths.mean().to_frame(),
            "frames",
            lengths.std(ddof=0),
        ),
    ]
    for number, name in enumerate(run.metrics):
        rows, label = run.rows(name), run.label(name)
        counts = pd.Series(tables.levels(run, name, rows.truth)).value_counts(sort=False)
        plot = Plot(f"scores_{number}", f"True {label} scores.")
        unit = "videos" if rows.frame.isna().all() else "frames"
        items.append(plots.bars(plot, counts.rename_axis(label).to_frame(), unit))
    if not tables.is_classes(run) and len(correlations := tables.correlations(run)) > 1:
        items.append(
            Table("correlations", "Pearson's r between the scales.", correlations.reset_index())
        )
    example = run.details["example"]
    points = np.array(example["landmarks"])
    photo: list[Face | None] = [None, None]
    if data:
        photo = [data.faces(np.array([example["row"]]), view)[0] for view in ("crop", "registered")]
    if tables.is_classes(run):
        return [*items, faces.blinds(points, photo[0])]
    if run.config["method"] == "deepfacelift":  # it reads landmarks alone
        return items
    return [*items, faces.registration(points, np.array(run.details["mean_shape"]), *photo)]


def _errors(run: Run) -> list[Item]:
    rows, label, error = run.rows(), run.label(run.lead), tables.error_name(run)
    groupings = {"subject": rows.subject, "level": tables.levels(run, run.lead, rows.truth)}
    drawn: list[Item] = []
    listed: list[Item] = []
    for name, groups in groupings.items():
        table, caption = tables.errors_by(rows, groups, name), f"{label} {error} by {name}."
        drawn.append(plots.bars(Plot(f"errors_by_{name}", caption), table.drop(columns="n"), error))
        listed.append(Table(f"errors_by_{name}_table", caption, table.reset_index()))
    confusion = tables.confusion(run)
    plot = Plot("confusion", "The confusion matrix, shaded by each row's share.")
    drawn.append(plots.matrix(plot, confusion, label))
    if tables.is_classes(run):
        drawn.append(Table("per_class", "Figures for each group.", tables.per_class(run)))
    else:
        plot = Plot("against_truth", "Each held-out video's prediction against its true score.")
        drawn.append(
            plots.against_truth(plot, rows.truth, rows.prediction, run.scale(run.lead), label)
        )
    return [
        *drawn,
        *listed,
        Table("confusion_table", "The confusion matrix.", confusion.reset_index()),
    ]


def _fit(run: Run) -> list[Item]:
    folds = {f"fold {number}": fold for number, fold in enumerate(run.details["folds"])}
    first, items = folds["fold 0"], list[Item]()
    by_epoch = {
        "losses": ("training loss", "Training loss by epoch."),
        "validation_mae": ("validation MAE", "Error on validation subjects, and the chosen epoch."),
    }
    for key, (y_label, caption) in by_epoch.items():
        if key in first:
            curves = {
                name: (range(1, len(fold[key]) + 1), fold[key]) for name, fold in folds.items()
            }
            items.append(plots.lines(Plot(key, caption), curves, "epoch", y_label, key != "losses"))
    settings = pd.DataFrame([fold["settings"] for fold in folds.values()]).map("{:g}".format)
    if "inca_k" in first:
        items += _selection(folds, run.label(run.lead))
        settings = pd.DataFrame({"features": [len(fold["strips"]) for fold in folds.values()]})
    if len(settings.columns):
        settings.insert(0, "fold", range(len(folds)))
        items.append(Table("settings", "The settings chosen in each fold.", settings))
    return items


def _selection(folds: dict[str, dict], label: str) -> list[Item]:
    curves = {name: (fold["inca_k"], fold["inca_losses"]) for name, fold in folds.items()}
    strips = [f"{n + 1}/{cut}" if cut > 1 else "whole" for cut in CUTS for n in range(cut)]
    counts = np.mean(
        [np.bincount(f["strips"], minlength=len(strips)) for f in folds.values()], axis=0
    )
    first = folds["fold 0"]
    samples = {
        GROUP_NAMES[group]: (range(1, len(sample) + 1), sample)
        for group, sample in zip(first["sample_groups"], first["samples"], strict=True)
    }
    return [
        plots.lines(
            Plot("inca", "INCA's loss against k, and the chosen k."),
            curves,
            "k",
            "1-NN error",
            True,
        ),
        plots.bars(
            Plot("strips", "Where the selected features come from. 1/4 is the top quarter."),
            pd.DataFrame({"features": counts}, pd.Index(strips, name="strip")),
            "features, mean of folds",
        ),
        plots.lines(
            Plot("samples", f"The selected features of one training frame of each {label}."),
            samples,
            "feature, best first",
            "scaled value",
        ),
    ]


def _timelines(run: Run, data: Dataset | None) -> list[Item]:
    return [
        faces.timeline(
            Plot(
                f"timeline_{number}",
                f"{line['video']}, held out. True {run.label(run.lead)}: {line['truth']:g}.",
            ),
            np.array(line["time"]),
            np.array(line["scores"], float),
            run.scale(line["scale"]),
            run.label(line["scale"]),
            line["peaks"],
            np.array(line["landmarks"]),
            data.faces(np.array(line["rows"]), "crop") if data else None,
        )
        for number, line in enumerate(run.details["timelines"])
    ]
