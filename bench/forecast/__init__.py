"""The benchmark of start estimates."""
