"""The server and the page on which observers do a study."""
