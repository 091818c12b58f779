"""Colour spaces and displays."""
