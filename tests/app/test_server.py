"""Who is let in, and what is left on the disk."""

import asyncio
import http.client
import signal
import stat
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxpain.commands import cli
from jaxpain.errors import InputError

pytest.importorskip("aiohttp")
from jaxpain.app import guard, uploads


def ask(app, path, method="GET", body=None, **headers):
    connection = http.client.HTTPConnection(urlsplit(app.address).netloc, timeout=60)
    connection.request(method, path, body, headers)
    response = connection.getresponse()
    response.read()
    connection.close()
    return response


def test_only_its_own_page_with_the_token_is_let_in(app):
    address = urlsplit(app.address)
    home, other = address.path, f"other.invalid:{address.port}"
    page = ask(app, home, Origin=f"http://{address.netloc}")
    assert page.status == ask(app, home, Host=f"localhost:{address.port}").status == 200
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    assert page.headers["Cache-Control"] == "no-store"
    assert ask(app, home[:-1]).headers["Location"] == home
    for path in ("", "state", "static/main.js", "scores.csv", "camera"):
        assert ask(app, f"/{path}").status == 403
        assert ask(app, f"{home[:-2]}/{path}").status == 403
        assert ask(app, home + path, Host=other).status == 403
        assert ask(app, home + path, Origin=f"http://{other}").status == 403
    assert ask(app, f"{home}recordings", "POST", b"video", Origin="null").status == 403
    assert not list(app.temporary.rglob("upload*"))


def test_it_listens_on_loopback_and_explains_a_port_in_use(capsys):
    with guard.listen(0) as listener:
        host, port = listener.getsockname()
        assert host == "127.0.0.1"
        assert cli.main(["app", f"--port={port}"]) == 2
    assert f"Port {port} is in use" in capsys.readouterr().err


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGHUP], ids=["Ctrl+C", "hangup"])
def test_uploads_are_private_and_go_when_it_stops_at_work(how, running, clips):
    with running() as app:
        video = (clips / "expressive.mp4").read_bytes()
        assert ask(app, f"{urlsplit(app.address).path}recordings", "POST", video).status == 200
        (folder,) = app.temporary.glob("jaxpain-app-*")
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        assert [path.read_bytes() for path in folder.glob("*/upload")] == [video]
        assert app.stop(how) == ""
        assert app.process.returncode == 0
        assert not folder.exists()


def test_the_next_start_deletes_what_a_killed_app_left(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    left = tmp_path / f"{uploads.PREFIX}killed"
    left.mkdir()
    (left / uploads.IN_USE).touch()
    with uploads.private_folder() as first, uploads.private_folder() as second:
        assert set(tmp_path.iterdir()) == {first, second}


def test_an_upload_over_the_limit_leaves_nothing(tmp_path, monkeypatch):
    async def chunks(count):
        for _ in range(count):
            yield b"12345"

    monkeypatch.setattr(uploads, "MOST_BYTES", 10)
    with pytest.raises(InputError, match=r"long\.mp4 is over"):
        asyncio.run(uploads.receive("long.mp4", chunks(3), tmp_path))
    assert not list(tmp_path.iterdir())
    assert asyncio.run(uploads.receive("a.mp4", chunks(2), tmp_path)).path.stat().st_size == 10


@given(st.text() | st.text("./\\:a\0\n"))
def test_no_name_leads_out_of_its_folder(name):
    path = uploads.Upload(name, Path("own")).path
    assert (path.parent, path.stem) == (Path("own"), "upload")
