"""A deep queue of gangs on many nodes, with a real API server."""
