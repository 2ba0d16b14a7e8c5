from pathlib import Path

import click

from benchmarks import calibration
from benchmarks.calibration.conditions import print_conditions
from benchmarks.calibration.copy_number import print_copy_number
from benchmarks.calibration.expansions import print_expansions
from benchmarks.calibration.fates import print_fates
from benchmarks.calibration.forests import print_forests
from benchmarks.calibration.inheritance import print_inheritance
from benchmarks.calibration.pairs import print_pairs
from benchmarks.calibration.power import print_power
from benchmarks.calibration.reports import print_reports
from benchmarks.calibration.shuffles import print_shuffles
from benchmarks.calibration.states import print_states
from benchmarks.calibration.traits import print_traits

PARTS = (
    "reports",
    "forests",
    "pairs",
    "inheritance",
    "copy_number",
    "power",
    "shuffles",
    "conditions",
    "states",
    "fates",
    "traits",
    "expansions",
)


@click.command(help=calibration.__doc__)
@click.option("--data", type=Path, help="The folder of public data. Without it, only simulations are used.")
@click.option("--runs", default=9, show_default=True, help="Reports for each world on each tree.")
@click.option("--seed", default=101, show_default=True, help="Of the worlds.")
@click.option("--shuffles", default=50, show_default=True)
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
def main(data, runs, seed, shuffles, parts):
    parts = parts or PARTS
    if "reports" in parts:
        print_reports(data, runs, seed)
    if "forests" in parts:
        print_forests(data, runs, seed)
    if "pairs" in parts:
        print_pairs(data, seed)
    if "inheritance" in parts:
        print_inheritance(data, seed)
    if "copy_number" in parts:
        print_copy_number(data, seed)
    if "power" in parts:
        print_power(seed)
    if "shuffles" in parts:
        print_shuffles(data, shuffles)
    if "conditions" in parts:
        print_conditions(seed)
    if "traits" in parts:
        print_traits(data, seed)
    if "states" in parts:
        print_states(data, seed)
    if "fates" in parts:
        print_fates(data, seed)
    if "expansions" in parts:
        print_expansions(data, seed)


if __name__ == "__main__":
    main()
