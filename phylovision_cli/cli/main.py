"""The entry point, and the one place that turns errors into messages."""

import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from phylovision_cli.cli.commands import phylovision
from phylovision_cli.model.errors import OUT_OF_MEMORY, UserError

BAD_INPUT = 2


class Stopped(BaseException):
    """A signal, raised where the work is, so that half-written files are cleared away."""


def _stop(number: int, _frame: object) -> NoReturn:
    raise Stopped(number)


def run_command(arguments: Sequence[str] | None = None) -> int:
    """Runs a command line, and returns its exit code."""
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
    except Stopped as stop:
        return _fail(
            f"Stopped by {signal.Signals(stop.args[0]).name}. Nothing half-written is left.", 128 + stop.args[0]
        )


def _fail(message: str, code: int) -> int:
    click.echo(message, err=True)
    return code


def main() -> NoReturn:
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, _stop)
    sys.exit(run_command())
