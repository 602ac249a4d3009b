"""The backfill benchmark."""
