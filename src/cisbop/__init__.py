"""Finds pictures that look alike, says why, and measures how well that agrees with people."""
