"""What is known of the cells' position."""

from phylovision_cli.model.declarations import Fact

POSITION_NAME = Fact("position_name", str)
"""What it is called as a rival."""
POSITION_Z = Fact("position_z", float)
"""How close together relatives sit, against shuffled cells."""
