"""Finding copies and bursts, judging which files are spare, and moving those away and back."""
