"""Fetching and running neural networks. Importing these modules loads no runtime and no model."""
