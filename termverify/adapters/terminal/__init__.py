"""The adapter for unmodified programs on a pseudoterminal."""
