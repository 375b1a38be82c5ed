"""report.html of a run."""

import numpy as np
import pandas as pd

from jaxpain.data.dataset import Dataset
from jaxpain.errors import InputError
from jaxpain.evaluation import runs
from jaxpain.evaluation.runs import Run
from jaxpain.evaluation.summary import WITH_REFERENCE, WITHOUT_REFERENCE
from jaxpain.face.preprocess import VIEWS
from jaxpain.methods import figures, method_module
from jaxpain.report import faces, plots, statistics, tables
from jaxpain.report.anonymous import anonymised
from jaxpain.report.methods_text import methods_text
from jaxpain.report.page import Item, Page, Plot, Table
from jaxpain.report.region_map import region_map
from jaxpain.report.timeline import Curve, Peak, timeline
from jaxpain.runtime import files, outputs

SPLITS = {
    "subject": "folds by subject",
    "loso": "folds, each leaving one subject out",
    "video": "folds by video",
    "random_frames": "folds of random frames",
}


def write_report(
    run: Run, photos: bool = False, anonymous: bool = False, out: files.PathLike | None = None
) -> None:
    """With `photos`, faces are shown as they are, which identifies the people."""
    path = files.absolute(out or run.folder) / runs.REPORT
    if out:
        outputs.require_room_for_page(path)
        if (path.parent / runs.DETAILS).exists() and path.parent != run.folder:
            raise InputError(f"{out} holds another run. Give a new folder as --out.")
    name, run = ("Anonymous report", anonymised(run)) if anonymous else (run.folder.name, run)
    is_external = run.protocol == runs.EXTERNAL
    if photos and is_external:
        raise InputError(
            f"{run.folder} is an evaluation, which keeps no faces. Leave out --photos."
        )
    data = Dataset(run.data["folder"]) if photos else None
    if data and data.fingerprint != run.data["fingerprint"]:
        raise InputError(f"{data.folder} is no longer this run's data. Leave out --photos.")
    inputs, fit = ([], []) if is_external else _method_figures(run, data)
    versions = ", ".join(
        f"{package} {number}" for package, number in run.record["versions"].items()
    )
    page = Page(
        f"{name}: {run.config['method']}, {_split(run)}",
        *tables.headline(run),
        run.notes,
        {
            "Results": [Table("results", _caption(run), tables.results(run))],
            "Statistics": [*statistics.items(run), *_breakdowns(run)],
            "Groups and refusals": [*statistics.by_group(run), *statistics.refusals(run)],
            "The data": [*_data(run), *inputs],
            "The errors": _errors(run) if tables.has_errors(run) else [],
            "Outputs against labels": [] if tables.has_errors(run) else _scatters(run),
            "The model": [*region_map(run), *fit],
            "Scores over time": _timelines(run, data),
            "For a paper": [methods_text(run)],
        },
        f"95% intervals are from a bootstrap over subjects. Run with {versions}.",
    )
    page.save(path)


def _split(run: Run) -> str:
    if run.protocol == runs.EXTERNAL:
        return f"evaluated on {run.data['videos']} videos of {run.data['subjects']} subjects"
    return f"{len(run.details['folds'])} {SPLITS[run.protocol]}"


def _caption(run: Run) -> str:
    if not tables.has_errors(run):
        return "How each output follows its label. The AUC is for a label at or above the cut."
    if run.protocol == runs.EXTERNAL:
        return (
            f"Results of the saved model, {_split(run)}. The baseline is a constant that it keeps "
            "from training, if it has one. Coverage is that of the model's own intervals."
        )
    return (
        f"Held-out results over {_split(run)}. The baseline is the best constant of the training "
        "folds. Coverage is measured on subjects who did not set the interval's width."
    )


def _method_figures(run: Run, data: Dataset | None) -> tuple[list[Item], list[Item]]:
    """What the method sees of a face, and what its fits found."""
    method = method_module(run.config["method"]).METHOD
    row = np.array([run.details["example"]["row"]])
    example = {view: data.faces(row, view)[0] for view in VIEWS} if data else {}
    return (
        [*map(_drawn, method.input_figures(run.details, example))],
        [*map(_drawn, method.fit_figures(run.details, run.label(run.lead)))],
    )


def _scatters(run: Run) -> list[Item]:
    return [
        plots.against_truth(
            Plot(f"against_truth_{number}", f"{run.output(name)} against {run.label(name)}."),
            run.rows(name),
            run.scale(name),
            run.label(name),
            run.output(name),
        )
        for number, name in enumerate(run.metrics)
    ]


def _breakdowns(run: Run) -> list[Item]:
    figures, label, items = run.metrics[run.lead], run.label(run.lead), list[Item]()
    if "by_level" in figures:
        caption = f"{label} for low, middle and high true scores. A negative bias is underscoring."
        items.append(Table("by_level", caption, tables.listed("level", figures["by_level"])))
    if WITH_REFERENCE in figures:
        ways = {"with": figures[WITH_REFERENCE], "without": figures[WITHOUT_REFERENCE]}
        caption = f"{label} of the videos that have a reference, scored with it and without it."
        items.append(Table("references", caption, tables.listed("reference", ways)))
    return items


def _data(run: Run) -> list[Item]:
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
    if run.rows().frame.isna().all() and len(correlations := tables.correlations(run)) > 1:
        items.append(
            Table("correlations", "Pearson's r between the scales.", correlations.reset_index())
        )
    return items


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
        drawn.append(plots.against_truth(plot, rows, run.scale(run.lead), label))
    return [
        *drawn,
        *listed,
        Table("confusion_table", "The confusion matrix.", confusion.reset_index()),
    ]


def _drawn(figure: figures.Figure) -> Item:
    plot = Plot(figure.name, figure.caption)
    match figure:
        case figures.Curves():
            return plots.lines(
                plot, figure.curves, figure.x_label, figure.y_label, figure.mark_least
            )
        case figures.Bars():
            return plots.bars(plot, figure.table, figure.y_label)
        case figures.Faces():
            return faces.panels(plot, figure.panels)
        case figures.Listing():
            return Table(figure.name, figure.caption, pd.DataFrame(figure.rows))


def _timelines(run: Run, data: Dataset | None) -> list[Item]:
    drawn: list[Item] = []
    for number, line in enumerate(run.details["timelines"]):
        caption = f"{line['video']}, held out. True {run.label(run.lead)}: {line['truth']:g}."
        name = run.output(line["scale"])
        curve = Curve(run.label(name), run.scale(name), np.array(line["scores"], float))
        photos = data.faces(np.array(line["rows"]), "crop") if data else [None] * len(line["peaks"])
        peaks = [*map(Peak, line["peaks"], np.array(line["landmarks"], float), photos, strict=True)]
        plot = Plot(f"timeline_{number}", caption)
        drawn.append(timeline(plot, np.array(line["time"]), [curve], peaks))
    return drawn
