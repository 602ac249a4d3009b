"""The dashboard with a large cluster."""
