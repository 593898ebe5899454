"""Worker processes: ptyprocess forks, so runs go side by side in processes, never in threads."""
