"""The fork server imports this, so that what every clone needs is made once, and not in each clone's process."""

import gc
from importlib import import_module

from phylovision_cli.analysis.plan import ANALYSES
from phylovision_cli.report.assets import environment, page_code

import_module("phylovision_cli.batch.process")
import_module("joblib")  # it counts the cores
page_code(ANALYSES)
for template in environment().list_templates(filter_func=lambda name: name.endswith(".j2")):
    environment().get_template(template)
gc.freeze()  # or each process would copy the pages of all this, only to look for garbage in them
