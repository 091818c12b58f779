"""Choosing stimuli: their statistics, their dissimilarities, and matched sets of them."""
