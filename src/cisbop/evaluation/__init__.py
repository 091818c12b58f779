"""Agreement with people's judgments, and cue weights fitted to them."""
