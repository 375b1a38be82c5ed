"""Measure how much of a frame-level score comes from leaks."""

import itertools
from argparse import ArgumentParser, Namespace
from pathlib import Path

from jaxpain.commands import terminal

FIXED = ("eval.protocol", "eval.refit", "blinds.shuffle_labels", "blinds.select_on_all")


def add_flags(command: ArgumentParser) -> None:
    terminal.take_config(command)


def run(args: Namespace) -> None:
    terminal.tune_process()
    from jaxpain.commands import configs
    from jaxpain.commands.reproduce import run_all
    from jaxpain.methods import method_module
    from jaxpain.report import audit
    from jaxpain.runtime import files, outputs

    config, plan = configs.read_config(args.config, args.overrides), {}
    for protocol, shuffled in itertools.product(audit.SPLITS, audit.LABELS):
        variant = method_module(config.method).METHOD.audited(config, shuffled)
        variant.eval.protocol, variant.eval.refit = protocol, False
        plan[audit.run_name(protocol, shuffled)] = variant
    configs.require_used(args.overrides, plan.values(), FIXED)
    folder = args.workdir or Path("runs", f"{Path(args.config).stem}_audit")
    outputs.require_room_for_page(files.absolute(folder) / "audit.html", "--workdir")
    runs, data = run_all(plan, files.absolute(folder))
    page = audit.page(files.absolute(folder).name, runs, data.notes)
    page.save(files.absolute(folder) / "audit.html")
    terminal.print_page(page, f"{folder}/audit.html")
