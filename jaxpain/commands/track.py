"""Write the 66 landmarks of each frame."""

from argparse import ArgumentParser, Namespace

from jaxpain.commands import terminal


def add_flags(command: ArgumentParser) -> None:
    command.add_argument("video", metavar="VIDEO")
    command.add_argument("--out", metavar="FILE.csv", required=True)


def run(args: Namespace) -> None:
    terminal.tune_process(uses_jax=False)
    from jaxpain.data.track_file import track

    found = track(args.video, args.out)
    others = " Other people were in view." * found.saw_others
    print(f"{args.out}: {found.frames} frames, {found.frames_with_face} with a face.{others}")
