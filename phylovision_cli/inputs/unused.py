"""Notes or refuses the options that were given, but have nothing to act on."""

from phylovision_cli.model.dataset import Dataset
from phylovision_cli.model.messages import Notes, TooSmall, counted
from phylovision_cli.model.settings import Request, Settings, Sources

_OF_EXPRESSION = ("layer", "scale", "cells_in", "genome", "gene_names", "allow_few_matches", "within", "exclude_genes")
_OF_MODULES = ("modules", "model", "gene_test", "gene_fdr", "module_genes", "pair_fdr", "min_module_size")
_OF_DENSITY = ("start", "terminal", "pseudotime", "branches")


def note_unused_options(request: Request, dataset: Dataset, notes: Notes) -> None:
    within = request.settings.within
    # The report would say that the tests were adjusted for it.
    if any(one.name == within and one.values.isna().all() for one in dataset.variables):
        raise TooSmall(f"--within {within}: none of these cells has a value in that column, so it adjusts nothing.")
    given, defaults = vars(request.sources) | vars(request.settings), vars(Sources()) | vars(Settings())
    reasons = [
        (dataset.expression is None, "there is no expression", (*_OF_EXPRESSION, *_OF_MODULES, *_OF_DENSITY)),
        (dataset.expression is None and dataset.latent is None, "there is nothing to lay out", ("tsne",)),
        (dataset.characters is None, "there are no edits", ("sites", "unedited", "unread")),
        (dataset.position is None, "there are no positions", ("sections",)),
        (request.sources.clones is None, "there are no barcodes", ("no_barcode", "clones_within")),
        (not dataset.downloads, "no collection of gene sets was taken", ("species",)),
        (dataset.tree is None, "there is no tree", ("allow_few_matches", "root_state")),
        ("dynamics" in request.settings.skip, "dynamics is skipped", ("root_state",)),
        ("modules" in request.settings.skip, "modules are skipped", _OF_MODULES),
        ("density" in request.settings.skip, "density is skipped", _OF_DENSITY),
        (dataset.modules is not None, "the modules are given", ("pair_fdr", "min_module_size")),
    ]
    said: set[str] = set()
    for holds, reason, options in reasons:
        if holds and (unused := [one for one in options if given[one] != defaults[one] and one not in said]):
            flags = ", ".join("--" + one.replace("_", "-") for one in unused)
            notes.add(f"{counted(len(unused), 'option')} had no effect, as {reason}.", advice=f"Leave out {flags}.")
            said.update(unused)
