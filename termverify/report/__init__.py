"""Results turned into text, through the templates."""
