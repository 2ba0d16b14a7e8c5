"""Copes with file systems that do not support `flock` locks, as on some clusters."""

import errno
import fcntl
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import h5py

from phylovision_cli.model.messages import UserError

_ENOTSUPP = 524
"""Linux keeps this code for use inside its kernel, but Cray's DVS passes it on."""
_NO_FLOCK = {errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP, _ENOTSUPP}


def has_flock(folder: Path) -> bool:
    """Return whether files in this folder, which must be writable, can be locked with `flock`."""
    with tempfile.TemporaryFile(dir=folder, prefix=".") as probe:
        try:
            fcntl.flock(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            return error.errno not in _NO_FLOCK
    return True


def open_hdf5(path: Path) -> "h5py.File":
    """Open an HDF5 file to read it, without HDF5's lock if the disk cannot give one.

    The lock is tried first, since it tells of another program that is writing the file.
    """
    import h5py  # only here, since a command that draws figures locks files and needs no numerical library

    try:
        return h5py.File(path, "r")
    except BlockingIOError as error:
        raise UserError(f"{path}: is open in another program, which has locked it. Close it there.") from error
    except OSError as error:
        if error.errno not in {*_NO_FLOCK, errno.ENOLCK}:
            raise
    return h5py.File(path, "r", locking=False)
