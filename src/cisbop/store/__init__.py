"""A library on disk: the catalogue, the vector files and the caches."""
