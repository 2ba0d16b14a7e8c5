"""Each cell's nearest relatives, among which autocorrelation is measured."""
