"""Watch recordings beside their curves, on a page that only this computer can open."""

import importlib.util
import threading
import webbrowser
from argparse import ArgumentParser, Namespace

from jaxpain.commands import terminal
from jaxpain.errors import InputError


def add_flags(command: ArgumentParser) -> None:
    add = command.add_argument
    about = "a finished run, its model folder, or grimace (the default)"
    add("model", metavar="MODEL", nargs="?", default="grimace", help=about)
    add("--port", type=int, default=0, metavar="N", help="default: any that is free")
    add("--no-browser", action="store_true", help="only print the address")


def run(args: Namespace) -> None:
    if not importlib.util.find_spec("aiohttp"):
        raise InputError(
            "The app needs aiohttp, which is not installed. In jaxpain's folder, run: "
            'pip install ".[app]"'
        )
    terminal.tune_process()
    from jaxpain.app.server import serve

    def announce(address: str) -> None:
        print(f"jaxpain is at {address}")
        print("Press Ctrl+C to stop. That deletes the app's copies and results.", flush=True)
        if not args.no_browser:  # some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    serve(args.model, args.port, announce)
