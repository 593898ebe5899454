"""Worker processes: a run claims every orphan of its process, so runs cannot be threads."""
