"""Keeps the app to this computer, to its own page, and to whoever has its address."""

import secrets
import socket

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from jaxpain.errors import InputError

LOOPBACK = "127.0.0.1"
REFUSAL = "Open the whole address that `jaxpain app` printed."
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",  # no face stays behind in the browser's cache
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError, OverflowError:
        raise InputError(
            f"Port {port} is in use or not allowed. Give another --port, or none."
        ) from None


def admission(port: int, token: str) -> Middleware:
    """Another host name is how a web site that resolves to this computer would come in."""
    hosts = {f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")}

    @web.middleware
    async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host")
        given = request.path.removeprefix("/").partition("/")[0].encode(errors="replace")
        if (
            host not in hosts
            or request.headers.get("Origin") not in (None, f"http://{host}")
            or not secrets.compare_digest(given, token.encode())
        ):
            raise web.HTTPForbidden(text=REFUSAL)
        return await handler(request)

    return admit


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
