"""Replaces several files as one step, even if the process is killed halfway.

The renames are first written down, in a journal. Each output's scratch folder gets a copy, so that a later command
finds it from either output. Once all copies exist the swap is decided, and whoever finds it finishes it.
"""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

_JOURNAL = "journal.json"

Move = tuple[Path, Path]
"""A rename, from the first path to the second."""


@dataclass(frozen=True)
class Swap:
    scratches: list[Path]
    moves: list[Move]

    @classmethod
    def pending_in(cls, scratch: Path) -> Self | None:
        """The swap that was decided and not finished, if this scratch folder is part of one."""
        if not (scratch / _JOURNAL).exists():
            return None

        def absolute(name: str) -> Path:
            return Path(os.path.normpath(scratch / name))

        journal = json.loads((scratch / _JOURNAL).read_bytes())
        scratches = [absolute(name) for name in journal["scratches"]]
        if not all((one / _JOURNAL).exists() for one in scratches):
            return None
        return cls(scratches, [(absolute(source), absolute(target)) for source, target in journal["moves"]])

    def decide(self) -> None:
        """Writes the journal. Its paths are relative, since the next command may see the disk at another place."""
        for scratch in self.scratches:
            journal = {
                "scratches": [os.path.relpath(one, scratch) for one in self.scratches],
                "moves": [[os.path.relpath(path, scratch) for path in move] for move in self.moves],
            }
            unfinished = scratch / f"{_JOURNAL}.part"
            unfinished.write_text(json.dumps(journal), encoding="ascii")
            unfinished.rename(scratch / _JOURNAL)

    def finish(self) -> None:
        """Makes the moves that are still to make. If one fails, takes all of them back and raises its error.

        If they cannot be taken back either, the journal stays, and with it every file.
        """
        try:
            _make(self.moves)
        except OSError:
            _make([(target, source) for source, target in reversed(self.moves)])
            self._forget()
            raise
        self._forget()

    def _forget(self) -> None:
        for scratch in self.scratches:
            (scratch / _JOURNAL).unlink()


def _make(moves: list[Move]) -> None:
    """No move replaces anything, so a list that was partly made can be made again from its start."""
    for source, target in moves:
        if os.path.lexists(source) and not os.path.lexists(target):
            source.rename(target)
