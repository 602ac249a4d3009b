"""The benchmark of gated pods."""
