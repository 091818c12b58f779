"""Handing a library's vectors and pictures to other programs."""
