"""Opens users' files, compressed or not, within limits that a small archive cannot get round."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import chardet
from xopen import xopen

from phylovision_cli.inputs.parts import Origin
from phylovision_cli.model.messages import UserError

LARGEST_WHOLE_FILE = 256 * 2**20
LONGEST_LINE = 32 * 2**20
MOST_LINES = 2_000_000
MOST_MATRIX_LINES = 1_000_000
_BLOCK_BYTES = 2**22
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


def suffix_of(path: Path) -> str:
    """Return the extension that tells a file's format, in lower case and past compression: `.tsv` for `a.TSV.gz`."""
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


def stem_of(path: Path) -> str:
    """Return a file's name without its extension or that of its compression: `a` for `a.tsv.gz`."""
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSED else path).stem


def origin_of(path: Path) -> Origin:
    """Return the `Origin` of a file or folder: its bare name for notes, and its path for errors."""
    return Origin(path.resolve().name if path.is_dir() else path.name, str(path))


@contextmanager
def reading(path: Path, form: str) -> Iterator[None]:
    """Turn any error raised in this context into a UserError that says the file cannot be read as `form`.

    Libraries that unpack and parse raise errors of every class when a file is damaged. A UserError or MemoryError
    passes unchanged, and a locked file or an error of the system gets a message of its own.
    """
    try:
        yield
    except (UserError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200]
        if isinstance(error, OSError) and error.errno:
            raise UserError(f"{path}: cannot be read ({error.strerror}).") from error
        advice = " Was it cut off? Copy it again." if "truncated" in cause else ""
        raise UserError(f"{path}: cannot be read as {form} ({cause}).{advice}") from error


class _Unpacked(io.RawIOBase):
    """Gives the bytes of a file, unpacked if need be, and tells faults in reading them from faults in their text."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: io.IOBase = io.BytesIO()
        self._stream: io.BufferedIOBase = io.BytesIO()
        with reading(path, "text"):
            file = io.FileIO(path)
            file.name = ""  # xopen then goes by the content: a browser may unpack a download and keep the name .gz
            self._file = io.BufferedReader(file)
            self._stream = xopen(self._file, "rb", threads=0)  # type: ignore[assignment]

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        with reading(self._path, "a compressed file, being cut off or damaged"):
            return self._stream.readinto(buffer)

    def close(self) -> None:
        self._stream.close()
        self._file.close()
        super().close()


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open a file as a stream of text, whatever its compression, in the encoding that is detected."""
    with io.BufferedReader(_Unpacked(path), _BLOCK_BYTES) as stream:
        encoding = chardet.detect(stream.peek(), max_bytes=_BLOCK_BYTES, include_encodings=_ENCODINGS)["encoding"]
        if encoding is None:
            raise _not_text(path)
        try:
            with io.TextIOWrapper(stream, encoding) as text:
                yield text
        except UnicodeError as error:
            raise UserError(f"{path}: this is not text in one encoding. Save it as UTF-8.") from error


def read_text(path: Path) -> str:
    """Return the whole text of a file, refusing one that is empty, binary, or over 256 MB unpacked."""
    content = bytearray()  # in a string, one wide character would make every other take four bytes
    with open_text(path) as stream:
        while block := stream.read(_BLOCK_BYTES):
            content += block.encode()
            if len(content) > LARGEST_WHOLE_FILE:
                raise too_large(path)
    text = content.decode()
    if "\0" in text:
        raise _not_text(path)
    if not text or text.isspace():
        raise UserError(f"{path}: the file is empty.")
    return text


def too_large(path: Path) -> UserError:
    """Return the error for a file that is over the limit of size once unpacked."""
    return UserError(f"{path}: over {LARGEST_WHOLE_FILE >> 20} MB unpacked, which is the limit for all but expression.")


def split_text(text: str, path: Path) -> list[str]:
    """Split a file's text into lines, refusing it if there are more than the limit."""
    if text.count("\n") > MOST_LINES:
        raise UserError(f"{path}: over {MOST_LINES:,} lines, which is the limit.")
    return text.split("\n")


def numbered_lines(stream: TextIO, path: Path) -> Iterator[tuple[int, str]]:
    """Yield (number from 1, line) for each line of a large file, keeping the line's ending.

    Raise a UserError at a line that is too long or holds a NUL, or once there are too many lines.
    """
    for number, line in enumerate(iter(lambda: stream.readline(LONGEST_LINE + 1), ""), start=1):
        if len(line) > LONGEST_LINE:
            raise UserError(f"{path}, line {number}: over {LONGEST_LINE >> 20} MB long, which is the limit.")
        if number > MOST_MATRIX_LINES:
            raise UserError(f"{path}: over {MOST_MATRIX_LINES:,} lines, which is the limit.")
        if "\0" in line:
            raise _not_text(path)
        yield number, line


def _not_text(path: Path) -> UserError:
    """Return the error for a file that is not text in a supported encoding."""
    return UserError(f"{path}: this is not a text file in UTF-8, UTF-16 or Windows-1252.")
