"""Refuses, before the long work, settings that do not fit the data."""

from phylovision_cli.model.dataset import SPATIAL, Dataset
from phylovision_cli.model.messages import UserError, examples
from phylovision_cli.model.settings import Settings


def check_settings(dataset: Dataset, settings: Settings) -> None:
    """Raise `UserError` if a setting does not fit the data, as when --group-by names no categorical column."""
    categorical = [one.name for one in dataset.variables if one.kind == "categorical"]
    # Labels such as 12 and 12b look like numbers in a clone that has only the first, or none.
    uniform = [one.name for one in dataset.variables if one.values.nunique() < 2]
    if settings.group_by not in (None, *categorical, *uniform):
        raise UserError(
            f"--group-by: no categorical column is called {settings.group_by!r}. "
            f"There are {examples(categorical, 20)}; --categorical makes a column of numbers one."
        )
    if settings.within is not None and not dataset.means_position(settings.within):
        _check_within(dataset, settings.within)
    given = dataset.trajectory
    if (given.start or given.pseudotime or given.branches) and ("density" in settings.skip or not dataset.expression):
        raise UserError("--start, --pseudotime and --branches need expression, and the density stage.")
    if settings.neighbors is not None and settings.neighbors >= len(dataset.cells) - 1:
        raise UserError(f"--neighbors {settings.neighbors}: too many for {len(dataset.cells):,} cells.")
    if (expression := dataset.expression) is not None:
        if settings.model == "danb" and not expression.has_counts:
            raise UserError("--model danb needs counts, and these values are not counts. Use --model normal.")
        if settings.model == "bernoulli" and expression.centred:
            raise UserError("--model bernoulli needs to know where a gene was seen, and centred values do not say.")


def _check_within(dataset: Dataset, name: str) -> None:
    columns = {one.name: one for one in dataset.variables if one.kind != "text" or one.values.nunique() < 2}
    if name not in columns:
        choices = [*columns, *[dataset.position_name] * (dataset.position is not None)]
        hint = " Position needs --spatial." if name in (SPATIAL, dataset.position_name) else ""
        raise UserError(
            f"--within: no column of labels or numbers is called {name!r}. There are {examples(choices, 20)}.{hint}"
        )
    if columns[name].kind == "categorical" and columns[name].values.nunique() > len(dataset.cells) / 2:
        raise UserError(f"--within {name}: its levels have too few cells each, so nothing would be left to test.")
