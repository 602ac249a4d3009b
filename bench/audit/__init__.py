"""The benchmark of `muster audit`."""
