"""phylovision finds what is inherited and what is plastic in single-cell lineage tracing.

import phylovision as pv

results = pv.run(tdata, signatures="hallmark.gmt")
results.findings
results.write_to(tdata)
results.report().save("tumor.html")
"""

from importlib import import_module
from typing import TYPE_CHECKING

from phylovision_cli import __version__
from phylovision_cli.model.messages import UserError

__all__ = ["Cohort", "Report", "Results", "UserError", "__version__", "batch", "read", "run"]

if TYPE_CHECKING:
    from phylovision_cli.api.batch import Cohort, batch
    from phylovision_cli.api.report import Report
    from phylovision_cli.api.results import Results, read
    from phylovision_cli.api.run import run
else:
    _MODULES = {
        "Cohort": "batch",
        "Report": "report",
        "Results": "results",
        "batch": "batch",
        "read": "results",
        "run": "run",
    }

    def __getattr__(name):
        """Import a public name on its first use, since the numerical libraries take seconds to load."""
        if name not in _MODULES:
            raise AttributeError(f"module 'phylovision' has no attribute {name!r}")
        return getattr(import_module(f"phylovision_cli.api.{_MODULES[name]}"), name)

    def __dir__():
        return __all__
