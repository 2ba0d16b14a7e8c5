"""Help under headings: the usual options on one screen, and all of them on request."""

from typing import Any

import click

from phylovision_cli.model.messages import examples

_WANTS_ALL = "phylovision.help_all"


class SectionedCommand(click.Command):
    """Lists its options under headings. If some are `usual`, --help has only those, and --help-all has all."""

    def __init__(self, *args: Any, usual: str = "", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.usual = usual.split()
        if usual:
            text = "Show every option."
            arguments: dict[str, Any] = {"is_flag": True, "is_eager": True, "expose_value": False}
            self.params.append(click.Option(["--help-all"], callback=_show_all, help=text, **arguments))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A file without its option is the commonest slip, and click names no remedy for it."""
        ctx.allow_extra_args = True
        extra = super().parse_args(ctx, args)
        if extra and not ctx.resilient_parsing:
            remedy = "Each file needs its own option, as in -m a.tsv -m b.tsv. A sample sheet is for batch or check."
            ctx.fail(f"{examples(extra)}: no option comes before it. {remedy if self.usual else 'See --help.'}")
        return extra

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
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


def _show_all(ctx: click.Context, _option: click.Parameter, wanted: bool) -> None:
    if wanted:
        ctx.meta[_WANTS_ALL] = True
        click.echo(ctx.get_help())
        ctx.exit()
