"""What only Windows has: jobs, overlapped pipes and pseudoconsoles."""
