"""The cues, one module each, and the array functions that they share."""
