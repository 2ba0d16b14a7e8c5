"""Gives freed memory back to the system."""

import ctypes

_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None)


def release_memory() -> None:
    """glibc keeps what was freed in small pieces, which for a large graph is gigabytes that no large array can use."""
    if _TRIM is not None:
        _TRIM(0)
