"""Finding a remembered picture from the user's picks, round by round."""
