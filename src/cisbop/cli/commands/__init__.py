"""One module a command, which is imported only when that runs."""
