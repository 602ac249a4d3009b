"""The metrics APIs under the load of many HPAs."""
