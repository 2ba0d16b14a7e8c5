"""Loads the libraries, templates and page code in the fork server, so that no clone's process has to do so."""

import gc
from importlib import import_module

from phylovision_cli.analysis.plan import ANALYSES
from phylovision_cli.model.system import collect_garbage_seldom
from phylovision_cli.report.assets import environment, page_code

collect_garbage_seldom()
import_module("phylovision_cli.batch.process")
import_module("joblib")  # it counts the cores
page_code(ANALYSES)
for template in environment().list_templates(filter_func=lambda name: name.endswith(".j2")):
    environment().get_template(template)
gc.freeze()  # or each process would copy the pages of all this, only to look for garbage in them
