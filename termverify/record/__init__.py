"""`record`: a program used by hand becomes a scenario."""
