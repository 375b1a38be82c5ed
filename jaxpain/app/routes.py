"""What the page can ask for. Every path is relative to the address with the token."""

import asyncio
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from aiohttp import WSMsgType, web

from jaxpain.app import scoring, uploads
from jaxpain.app.camera import Camera, read_picture
from jaxpain.app.session import Recording, Reference, Session
from jaxpain.face.landmarks import NOSE_TIP, OUTLINES, POINTS
from jaxpain.inference.faces import Box, faces_in
from jaxpain.runtime import files

STATIC = Path(__file__).parent / "static"
CHUNK_BYTES = 2**20
SESSION, MODEL = web.AppKey("session", Session), web.AppKey("model", str)
routes = web.RouteTableDef()
routes.static("/static", STATIC)


@routes.get("/")
async def page(request: web.Request) -> web.StreamResponse:
    return web.FileResponse(STATIC / "index.html")


@routes.get("/about")
async def about(request: web.Request) -> web.Response:
    predictor = request.app[SESSION].predictor
    scales = [
        vars(scale) | {"label": scoring.label(predictor, scale.name)}
        for scale in scoring.curve_scales(predictor)
    ]
    return _json(
        {
            "model": request.app[MODEL],
            "notes": predictor.card.notes,
            "takesReference": predictor.model.takes_reference,
            "scales": scales,
            "points": POINTS,
            "noseTip": NOSE_TIP,
            "outlines": OUTLINES,
            "mostBytes": uploads.MOST_BYTES,
            "tooLarge": uploads.TOO_LARGE,
        }
    )


@routes.get("/state")
async def state(request: web.Request) -> web.Response:
    return _json(request.app[SESSION].describe())


@routes.get("/scores.csv")
async def sheet(request: web.Request) -> web.StreamResponse:
    return _download(request.app[SESSION].write_sheet())


@routes.post("/references")
async def add_reference(request: web.Request) -> web.Response:
    request.app[SESSION].add_reference(await _upload(request))
    return _json({})


@routes.put("/reference")
async def choose_reference(request: web.Request) -> web.Response:
    request.app[SESSION].reference = _reference(request, (await request.json())["reference"])
    return _json({})


@routes.post("/recordings")
async def add_recording(request: web.Request) -> web.Response:
    request.app[SESSION].add_recording(await _upload(request))
    return _json({})


@routes.delete("/recordings/{id}")
async def remove(request: web.Request) -> web.Response:
    request.app[SESSION].remove(_recording(request))
    return _json({})


@routes.put("/recordings/{id}/reference")
async def compare(request: web.Request) -> web.Response:
    reference = _reference(request, (await request.json())["reference"])
    recording = _recording(request)
    request.app[SESSION].rescore(recording, reference, recording.choice)
    return _json({})


@routes.put("/recordings/{id}/face")
async def follow(request: web.Request) -> web.Response:
    given, recording = await request.json(), _recording(request)
    choice = scoring.Choice(given["face"], given["frame"], Box(*given["box"])) if given else None
    request.app[SESSION].rescore(recording, recording.reference, choice)
    return _json({})


@routes.post("/recordings/{id}/video")
async def prepare_video(request: web.Request) -> web.Response:
    request.app[SESSION].prepare_video(_recording(request))
    return _json({})


@routes.get("/recordings/{id}/video")
async def video(request: web.Request) -> web.StreamResponse:
    job = _recording(request).video
    if not (job and job.result):
        raise web.HTTPNotFound(text="The video is not ready.")
    return web.FileResponse(job.result, headers={"Content-Type": "video/mp4"})


@routes.get("/recordings/{id}/{name}")
async def result(request: web.Request) -> web.StreamResponse:
    recording, name = _recording(request), request.match_info["name"]
    if name not in (*scoring.DOWNLOADS, scoring.CURVES, scoring.LANDMARKS):
        raise web.HTTPNotFound
    return _download(recording.upload.folder / name)


@routes.post("/faces")
async def faces(request: web.Request) -> web.Response:
    picture = await request.read()
    found = await asyncio.to_thread(lambda: faces_in(read_picture(picture)))
    return _json([{"face": face, "box": box} for face, box in found.items()])


@routes.get("/camera")
async def camera(request: web.Request) -> web.StreamResponse:
    """Answers each picture, and takes a text as the call for a rest.

    The page sends a picture only when the last is answered, so none ever waits.
    """
    session, socket = request.app[SESSION], web.WebSocketResponse(compress=False)
    await socket.prepare(request)
    run = asyncio.get_running_loop().run_in_executor
    # Leaving the pool waits for its last call, so the folder is never removed under one.
    with tempfile.TemporaryDirectory(dir=session.folder) as folder, ThreadPoolExecutor(1) as thread:
        live = await run(thread, Camera, session.predictor, Path(folder))
        async for message in socket:
            if message.type == WSMsgType.BINARY:
                answer = await run(thread, live.push, message.data, time.monotonic())
                await socket.send_json(files.plain(answer))
            elif message.type == WSMsgType.TEXT:
                live.take_rest()
    return socket


async def _upload(request: web.Request) -> uploads.Upload:
    name, chunks = request.query.get("name") or "video", request.content.iter_chunked(CHUNK_BYTES)
    return await uploads.receive(name, chunks, request.app[SESSION].folder)


def _recording(request: web.Request) -> Recording:
    if recording := request.app[SESSION].recordings.get(request.match_info["id"]):
        return recording
    raise web.HTTPNotFound(text="That recording has been removed.")


def _reference(request: web.Request, key: str | None) -> Reference | None:
    return request.app[SESSION].references[key] if key else None


def _json(value: object) -> web.Response:
    return web.json_response(files.plain(value))


def _download(path: Path) -> web.FileResponse:
    return web.FileResponse(path, headers={"Content-Disposition": "attachment"})
