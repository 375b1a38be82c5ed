"""Either side of a benchmark that is a whole command, with its start-up."""

import functools
import subprocess
import tempfile

OUT = "{out}"  # in a command, a folder that is empty at each call, so that nothing resumes


def whole(commands):
    for label, command in commands.items():
        yield label, functools.partial(_run, command), 1


def _run(command):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([part.replace(OUT, folder) for part in command], check=True)
