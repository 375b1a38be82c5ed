"""Runs the app until it is interrupted."""

import asyncio
import contextlib
import os
import secrets
import signal
import socket
import sys
from collections.abc import Callable

from aiohttp import web
from aiohttp.typedefs import Handler

import jaxpain
from jaxpain.app import guard, routes, uploads
from jaxpain.app.session import Session
from jaxpain.errors import InputError
from jaxpain.inference.predictor import Predictor
from jaxpain.runtime import downloads, files

MOST_PICTURE_BYTES = 32 * 2**20  # for any request but an upload, which is never held in memory
GRACE_SECONDS = 0.2  # a paused video and a camera hold their connections open


def serve(model: str, port: int, announce: Callable[[str], None]) -> None:
    """`announce` is given the address once that answers."""
    with guard.listen(port) as listener:
        predictor = jaxpain.load(model)
        if predictor.model.measures:
            raise InputError(
                f"{model} learned from face tables, which have no pictures to show. Score those "
                "with `jaxpain predict`, or give the app a model that learned from video."
            )
        downloads.fetch("face")  # missing face models are no fault of any upload
        name = files.printable(os.path.basename(os.path.abspath(model)))
        asyncio.run(_run(predictor, name, listener, announce))


async def _run(
    predictor: Predictor, name: str, listener: socket.socket, announce: Callable[[str], None]
) -> None:
    stopped = _stop_on_signals()
    port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
    with (
        uploads.private_folder() as folder,
        contextlib.closing(Session(predictor, folder)) as session,
    ):
        page = web.Application(middlewares=[_explain])
        page[routes.SESSION], page[routes.MODEL] = session, name
        page.add_routes(routes.routes)
        app = _guarded(page, port, token)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=GRACE_SECONDS)
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            announce(f"http://{guard.LOOPBACK}:{port}/{token}/")
            await stopped.wait()
        finally:
            await runner.cleanup()


def _stop_on_signals() -> asyncio.Event:
    """Closing the terminal deletes the uploads too, and a second signal cannot cut that short."""
    stopped, loop = asyncio.Event(), asyncio.get_running_loop()
    if sys.platform != "win32":  # where Ctrl+C cancels the task instead
        is_under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        for number in [signal.SIGINT, signal.SIGTERM] + [signal.SIGHUP] * (not is_under_nohup):
            loop.add_signal_handler(number, stopped.set)
    return stopped


def _guarded(page: web.Application, port: int, token: str) -> web.Application:
    middlewares = [guard.admission(port, token), web.normalize_path_middleware()]
    app = web.Application(middlewares=middlewares, client_max_size=MOST_PICTURE_BYTES)
    app.on_response_prepare.append(guard.add_headers)
    app.add_subapp(f"/{token}/", page)
    return app


@web.middleware
async def _explain(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except InputError as error:
        raise web.HTTPBadRequest(text=str(error)) from None
    except ConnectionError:  # the page was closed while it waited
        raise web.HTTPBadRequest from None
