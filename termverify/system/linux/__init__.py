"""What only Linux has: /proc, Landlock and seccomp."""
