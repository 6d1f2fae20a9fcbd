"""R values to and from Python, and a live R in a child process."""
