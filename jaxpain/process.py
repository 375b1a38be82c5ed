"""Process-wide settings that speed jaxpain up. The command line makes them."""

import atexit
import ctypes
import gc
import platform

M_TRIM_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -4, -8  # from glibc's malloc.h
YOUNG_OBJECTS = 50_000


def tune() -> None:
    """Call this first, before any library starts its threads."""
    keep_freed_memory()
    # JAX and its kin make a million objects that last. Searching them for cycles takes a second.
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)
    import cv2

    cv2.setNumThreads(1)  # faces are small, and OpenCV's idle threads would spin on a core


def keep_freed_memory() -> None:
    """Stops glibc from handing large blocks back, only for each step to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        for setting, value in ((M_ARENA_MAX, 1), (M_MMAP_MAX, 0), (M_TRIM_THRESHOLD, 2**31 - 1)):
            ctypes.CDLL(None).mallopt(setting, value)
