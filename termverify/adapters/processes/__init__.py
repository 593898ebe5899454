"""The processes of a run: finding them, watching them and ending them."""
