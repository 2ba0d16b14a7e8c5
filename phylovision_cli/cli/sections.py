"""Gives commands their options in titled sections, with the usual ones in `--help` and all in `--help-all`."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any, TypeVar

import click

from phylovision_cli.cli.config import Config
from phylovision_cli.interface.options import Section
from phylovision_cli.model.messages import UserError, examples

Command = TypeVar("Command", bound=Callable[..., Any])

_WANTS_ALL = "phylovision.help_all"


class SectionedCommand(click.Command):
    """This kind of command lists its options under the titles of their sections.

    `usual` names options, with blanks between them. If it is given, `--help` lists only those, and `--help-all` is
    added to list every option.
    """

    def __init__(self, *args: Any, usual: str = "", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.usual = usual.split()
        if usual:
            text = "Show every option."
            arguments: dict[str, Any] = {"is_flag": True, "is_eager": True, "expose_value": False}
            self.params.append(click.Option(["--help-all"], callback=_show_all, help=text, **arguments))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Parse the command line, and explain a file that was given without its option, which is the commonest slip."""
        ctx.allow_extra_args = True
        extra = super().parse_args(ctx, args)
        if extra and not ctx.resilient_parsing:
            remedy = "Each file needs its own option, as in -m a.tsv -m b.tsv."
            ctx.fail(f"{examples(extra)}: no option comes before it. {remedy if self.usual else 'See --help.'}")
        return extra

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write the options into the help: the usual ones in one list, or all of them by section."""
        parameters = self.get_params(ctx)
        is_brief = self.usual and not ctx.meta.get(_WANTS_ALL)
        if is_brief:
            by_name = {parameter.name: parameter for parameter in parameters}
            parameters = [by_name[name] for name in self.usual]
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in parameters:
            if record := parameter.get_help_record(ctx):
                title = "Usual options (+ can be repeated)" if is_brief else getattr(parameter, "section", "Options")
                sections.setdefault(title, []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records, col_max=24 if is_brief else 30)
        if is_brief:
            formatter.write_paragraph()
            formatter.write_text(f"For every option: {ctx.command_path} --help-all")


class FiguresCommand(SectionedCommand):
    """This kind of command takes several sets of options, each of which ends with its own `-o`.

    Its function gets `report` and `force`, which hold for all, and `figures`, with the other values of each set.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Parse each set of options by itself. With a single `-o`, the options may stand on either side of it."""
        forced, words = [word for word in args if word == "--force"], [word for word in args if word != "--force"]
        ends = [
            place + (2 if word in ("-o", "--output") else 1)
            for place, word in enumerate(words)
            if word.startswith(("-o", "--output"))
        ]
        if len(ends) > 1 and words[ends[-1] :]:
            ctx.fail(f"{' '.join(words[ends[-1] :])}: comes after the last -o. Each figure's options go before its -o.")
        figures: list[dict[str, Any]] = []
        for start, end in pairwise([0, *ends[:-1], len(words)]):
            report = [str(figures[0]["report"])] if figures else []
            ctx.params = {}
            super().parse_args(ctx, [*forced, *words[start:end], *report])
            figures.append(ctx.params)
        ctx.params = {"report": figures[0].get("report"), "force": bool(forced), "figures": figures}
        return []


class SectionedOption(click.Option):
    """This kind of option knows the title of the section under which the help lists it."""

    def __init__(self, *args: Any, section: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.section = section

    def handle_parse_result(self, ctx: click.Context, opts: Mapping[str, Any], args: list[str]) -> Any:
        """Process the option's value as click does, but name the `--config` file if a faulty value came from there."""
        try:
            return super().handle_parse_result(ctx, opts, args)
        except click.BadParameter as error:
            if self.name in opts or not (config := Config.of(ctx)):
                raise
            flag = self.opts[-1]
            raise UserError(f"{config.file}: {flag[2:]}: {error.message} Mend that, or give {flag} here.") from error


def with_options(*sections: Section) -> Callable[[Command], Command]:
    """Return a decorator that gives a command the options of these sections, in order."""

    def decorate(command: Command) -> Command:
        for section in reversed(sections):
            for flags, text, arguments in reversed(section.options):
                command = click.option(
                    *flags.split(),
                    cls=SectionedOption,
                    section=section.title,
                    help=text,
                    show_default=True,
                    **arguments,
                )(command)
        return command

    return decorate


def _show_all(ctx: click.Context, _option: click.Parameter, wanted: bool) -> None:
    """Print the help with every option and exit, if `--help-all` was given."""
    if wanted:
        ctx.meta[_WANTS_ALL] = True
        click.echo(ctx.get_help())
        ctx.exit()
