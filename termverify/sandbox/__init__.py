"""The folders, environment and constraints of a run, and their receipts."""
