"""Every feature at once on a real control plane, under faults. See docs/promises.md."""
