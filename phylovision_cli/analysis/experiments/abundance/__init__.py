"""Whether a state is commoner in one condition than in another."""
