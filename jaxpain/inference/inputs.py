"""What `predict` is asked to score: files, the files in folders, and the rows of manifests."""

import dataclasses
import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from jaxpain.data.readers import manifest
from jaxpain.data.readers.manifest import Entry
from jaxpain.data.readers.tables import TABLE_SUFFIXES
from jaxpain.data.source import Clip, Recording, Segment
from jaxpain.errors import InputError, first_few
from jaxpain.face import decode
from jaxpain.runtime import files
from jaxpain.runtime.progress import log


def read_inputs(
    inputs: Sequence[str], takes_tables: bool, face: int | None, is_output: Callable[[Path], bool]
) -> dict[str, list[Entry]]:
    """By the absolute path of each file or manifest. `face` is for those that choose none."""
    kind = "face tables" if takes_tables else "videos or images"
    suffixes = TABLE_SUFFIXES if takes_tables else decode.IMAGE_SUFFIXES | decode.VIDEO_SUFFIXES
    entries: dict[str, list[Entry]] = {}
    for given in map(Path, inputs):
        try:
            if manifest.is_manifest(given):
                entries[os.path.abspath(given)] = manifest.read_entries(given)
                continue
        except (InputError, OSError) as error:  # as with any bad file, the batch goes on
            failed = Entry(files.printable(given), None, InputError(str(error)))
            entries[os.path.abspath(given)] = [failed]
            continue
        for path in _files_under(given, kind, suffixes, is_output) or [given]:
            clip = Clip("", files.printable(path), {}, Segment(Recording.of(path)))
            entries.setdefault(os.path.abspath(path), [Entry(clip.name, None, clip)])
    for own in entries.values():
        for entry in own:
            if isinstance(entry.clip, Clip) and not entry.clip.segment.face:
                entry.clip.segment = dataclasses.replace(entry.clip.segment, face=face)
    return entries


def _files_under(
    folder: Path, kind: str, suffixes: Collection[str], is_output: Callable[[Path], bool]
) -> list[Path]:
    """Those with one of `suffixes`. The rest get a note."""
    found, skipped = list[Path](), list[str]()
    for path in sorted(folder.rglob("*")):
        if (path.is_dir() and not path.is_symlink()) or is_output(path):
            continue
        is_wanted = path.suffix.lower() in suffixes and not path.name.startswith(".")
        if is_wanted and not _lists_others(path):
            found.append(path)
        else:
            skipped.append(path.relative_to(folder).as_posix())
    if skipped:
        log.warning(
            f"Not scored in {folder}, being hidden, links to folders, or not named as {kind}: "
            f"{first_few(skipped)}. To try one, give its own path."
        )
    return found


def _lists_others(path: Path) -> bool:
    try:
        return manifest.is_manifest(path)
    except InputError, OSError:  # it is named when it fails to be scored
        return False
