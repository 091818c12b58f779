"""Ranking over plain arrays, whatever database they come from."""
