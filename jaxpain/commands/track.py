"""Write the 66 landmarks of each frame."""

from argparse import ArgumentParser, Namespace

from jaxpain.commands import terminal


def add_flags(command: ArgumentParser) -> None:
    command.add_argument("video", metavar="VIDEO", help="a file, or a folder of numbered frames")
    command.add_argument("--out", metavar="FILE.csv", required=True)
    command.add_argument(
        "--fps",
        type=float,
        help="frames a second of a folder or a raw stream (default: what it states, or 25)",
    )
    terminal.take_face(command)


def run(args: Namespace) -> None:
    terminal.tune_process()
    from jaxpain.data.track_file import track

    found = track(args.video, args.out, args.fps, args.face)
    others = " Other people were in view." * found.saw_others
    print(f"{args.out}: {found.frames} frames, {found.frames_with_face} with a face.{others}")
