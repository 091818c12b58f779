"""Array functions, and the cues made of them."""
