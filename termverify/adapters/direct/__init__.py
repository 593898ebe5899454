"""A subject that is a Python object in this process."""
