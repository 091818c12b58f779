"""From a file's bytes to pixels and metadata."""
