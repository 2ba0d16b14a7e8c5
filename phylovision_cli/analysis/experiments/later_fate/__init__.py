"""The genes of early cells that go with the states of their relatives at a later time."""
