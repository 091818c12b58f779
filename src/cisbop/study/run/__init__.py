"""Collecting answers, from people or from simulated observers."""
