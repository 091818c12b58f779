"""Listing, fetching and decoding."""
