"""What is done with stored or repeated runs: `replay`, `diff`, `judge` and `screen`."""
