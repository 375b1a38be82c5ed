"""List, download or import weights."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from jaxpain.errors import InputError


def add_flags(command: ArgumentParser) -> None:
    add = command.add_argument
    add("name", metavar="NAME", nargs="?", help="a backbone, face or face_landmarker")
    add("--from", dest="source", metavar="PATH", help="import this in place of downloading")


def run(args: Namespace) -> None:
    from jaxpain.runtime import downloads

    if args.name is None and args.source:
        raise InputError(f"Say what {args.source} is: jaxpain weights NAME --from=PATH.")
    if args.name in downloads.FACE_MODELS:
        if args.source:
            downloads.import_face_models(args.name, Path(args.source))
        downloads.fetch(args.name)
    elif args.name:
        from jaxpain.models.backbones import build_backbone

        build_backbone(args.name, Path(args.source) if args.source else "pretrained")
        if args.source:
            downloads.import_backbone(args.name, Path(args.source))
    for name in [args.name] if args.name else downloads.WEIGHTS:
        place = (
            downloads.folder(name) if downloads.is_present(name) else f"run: jaxpain weights {name}"
        )
        print(f"{name:15} {'present' if downloads.is_present(name) else 'missing'}  {place}")
