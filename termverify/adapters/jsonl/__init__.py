"""A subject that is a process, and speaks termverify.control/v1."""
