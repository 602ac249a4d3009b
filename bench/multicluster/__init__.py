"""A manager and two workers."""
