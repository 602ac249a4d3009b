"""The comparison of decisions with Kueue's."""
