"""`gs://` paths, against an emulator on this machine."""

import os
import socket
import subprocess
import sys

import pytest

import jaxpain
from tests.support import tiny, tiny_flags

emulator = pytest.importorskip("gcp_storage_emulator.server")
pytest.importorskip("gcsfs")

# Without these, the libraries would look for credentials and ask Google about the bucket.
ANONYMOUS = {
    "FSSPEC_GCS_TOKEN": "anon",
    "FSSPEC_GS_TOKEN": "anon",
    "NO_GCE_CHECK": "true",
    "GCSFS_NO_TELEMETRY": "true",
    "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",
    "EPATH_USE_TF": "false",
}
ONLY_LOOPBACK = """
import os, sys
def check(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo") and "127.0.0.1" not in str(arguments[:2]):
        print("Not the emulator:", arguments, file=sys.stderr, flush=True)
        os._exit(3)
sys.addaudithook(check)
"""
COMMAND = "from jaxpain.commands import cli; sys.exit(cli.main(sys.argv[1:]))"
OTHER_WRITER = """
import gcsfs, numpy as np, pytest
from jaxpain.runtime import files
folder = files.as_path("gs://study/shared")
files.write(folder / "first", "1")
assert [path.name for path in folder.iterdir()] == ["first"]
gcsfs.GCSFileSystem(token="anon", skip_instance_cache=True).pipe("study/shared/second", b"2")
assert (folder / "second").exists() and len(list(folder.iterdir())) == 2

with pytest.raises(KeyError), files.atomic(folder / "first") as scratch:
    scratch.write_text("half")
    raise KeyError
assert (folder / "first").read_text() == "1" and len(list(folder.iterdir())) == 2

with pytest.raises(ValueError, match="bucket of gs://mistyped/a does not exist"):
    files.write("gs://mistyped/a", "1")
"""


@pytest.fixture(scope="module")
def python():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    variables = os.environ | ANONYMOUS | {"STORAGE_EMULATOR_HOST": f"http://127.0.0.1:{port}"}

    def run(script, *arguments):
        command = [sys.executable, "-c", ONLY_LOOPBACK + script, *arguments]
        done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr
        return done.stdout

    with emulator.create_server("127.0.0.1", port, in_memory=True, default_bucket="study"):
        yield run


def test_a_run_in_a_bucket_equals_one_on_disk(python, own_archive, tmp_path, no_reports):
    flags = tiny_flags("pooled", own_archive, "data.dir=gs://study/data")
    python(COMMAND, "train", *flags, "--workdir=gs://study/run")
    read = "import jaxpain; from jaxpain.runtime import files; jaxpain.load('gs://study/run'); "
    table = python(read + "print(files.as_path('gs://study/run/predictions.csv').read_text())")
    jaxpain.train(tiny("pooled", own_archive), tmp_path / "run")
    assert table.split() == (tmp_path / "run/predictions.csv").read_text().split()


def test_a_host_sees_what_another_wrote_and_no_half_file(python):
    python(OTHER_WRITER)
