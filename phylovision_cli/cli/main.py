"""Starts the program, and turns its errors and the signals that stop it into messages and exit codes."""

import gc
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

import click

from phylovision_cli.cli.commands import phylovision
from phylovision_cli.model.messages import OUT_OF_MEMORY, UserError
from phylovision_cli.model.system import STOPS, collect_garbage_seldom, reuse_freed_memory

BAD_INPUT = 2


class Stopped(BaseException):
    """A stopping signal raises this exception within the work, so that half-written files are cleared away."""


def run_command(arguments: Sequence[str] | None = None) -> int:
    """Run a command line in this process, print any error that the user can mend, and return the exit code.

    The code is 2 for faulty input or options, 1 if memory ran out or a batch's clone failed, and 0 for success.
    """
    try:
        return phylovision.main(arguments, "phylovision", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return BAD_INPUT
    except click.ClickException as error:
        return _fail(f"Error: {error.format_message()}", BAD_INPUT)
    except UserError as error:
        return _fail(f"Error: {error}", BAD_INPUT)
    except MemoryError:
        return _fail(f"Error: {OUT_OF_MEMORY}", 1)


def _fail(message: str, code: int) -> int:
    """Print an error message on stderr, and return the exit code."""
    with suppress(OSError):  # after SIGHUP there may be no terminal to tell
        click.echo(message, err=True)
    return code


def main() -> NoReturn:
    """Run the `phylovision` program, stop it cleanly on a signal such as Ctrl-C, and exit with its code."""
    collect_garbage_seldom()
    reuse_freed_memory()
    received: list[signal.Signals] = []

    def stop(number: int, _frame: object) -> NoReturn:
        received.append(signal.Signals(number))
        raise Stopped

    for number in STOPS:
        is_under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
        if not is_under_nohup:
            signal.signal(number, stop)
    try:
        code = run_command()
    except (Stopped, Exception):  # a library that is stopped as it loads raises an error of its own
        if not received:
            raise
        code = _fail(f"Stopped by {received[0].name}. Nothing half-written is left.", 128 + received[0])
    for number in STOPS:
        signal.signal(number, signal.SIG_IGN)  # the work is over, and an error during the exit would be a traceback
    gc.freeze()  # nor need they be searched on the way out
    sys.exit(code)
