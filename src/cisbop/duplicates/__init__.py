"""Finding copies, bursts and the sources of a picture, and moving spare files away and back."""
