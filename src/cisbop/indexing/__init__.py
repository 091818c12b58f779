"""Brings a store up to date with its sources, on local processes or a Dask cluster."""
