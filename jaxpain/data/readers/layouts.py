"""The table of data layouts. A layout is a module with `recognises`, `read` and `HOW_TO_GET`."""

from pathlib import Path

from jaxpain.data.readers import biovid, disfa, manifest, unbc
from jaxpain.data.readers.folders import children
from jaxpain.data.source import Source
from jaxpain.errors import InputError
from jaxpain.runtime import files

LAYOUTS = {"unbc_mcmaster": unbc, "disfa": disfa, "biovid": biovid, "manifest": manifest}


def read_source(location: files.PathLike, fps: float | None = None) -> Source:
    """Lists the clips of an archive or manifest. Faults are collected, not raised."""
    if files.is_remote(location):
        raise InputError(f"{location} is not a built data set. Copy the source to a local disk.")
    path = Path(files.absolute(location))
    if not path.exists():
        raise InputError(f"{location} does not exist. Correct the path.")
    folders = [entry for entry in children(path) if entry.is_dir()]
    for root in [path, *folders] if len(folders) == 1 else [path]:  # unzipping adds a folder
        for layout in LAYOUTS.values():
            if layout.recognises(root):
                source = layout.read(root, fps)
                if not source.clips and not source.faults:
                    source.faults.append(f"{root} holds no videos. {layout.HOW_TO_GET}")
                return source
    raise InputError(
        f"{location} is not a UNBC-McMaster, DISFA or BioVid folder, and holds no single manifest. "
        "Give the archive's top folder or the manifest file."
    )
