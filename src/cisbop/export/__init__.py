"""Writing a library's vectors out for other programs."""
