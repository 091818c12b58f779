"""What a study asks, and the folder that holds its pictures."""
