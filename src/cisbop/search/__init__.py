"""Ranking over plain arrays, knowing no database."""
