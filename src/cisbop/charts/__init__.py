"""Figures, drawn with Matplotlib but never through its global state."""
