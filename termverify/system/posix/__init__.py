"""What Linux, macOS and the BSDs share."""
