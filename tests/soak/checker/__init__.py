"""Judges a history. It shares no code with muster, and has its own arithmetic of quota."""
