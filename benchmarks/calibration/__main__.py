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

PARTS = {
    "reports": (print_reports, "data runs seed"),
    "forests": (print_forests, "data runs seed"),
    "pairs": (print_pairs, "data seed"),
    "inheritance": (print_inheritance, "data seed"),
    "copy_number": (print_copy_number, "data seed"),
    "power": (print_power, "seed"),
    "shuffles": (print_shuffles, "data shuffles"),
    "conditions": (print_conditions, "seed"),
    "traits": (print_traits, "data seed"),
    "states": (print_states, "data seed"),
    "fates": (print_fates, "data seed"),
    "expansions": (print_expansions, "data seed"),
}
"""This gives each part's function, and the options that it takes, in order."""


@click.command(help=calibration.__doc__)
@click.option("--data", type=Path, help="The folder of public data. Without it, only simulations are used.")
@click.option("--runs", default=9, show_default=True, help="Reports for each world on each tree.")
@click.option("--seed", default=101, show_default=True, help="Of the worlds.")
@click.option("--shuffles", default=50, show_default=True)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts, **options):
    for name in parts or PARTS:
        print_part, taken = PARTS[name]
        print_part(*(options[option] for option in taken.split()))


if __name__ == "__main__":
    main()
