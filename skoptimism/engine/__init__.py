"""One replicate, and running many."""
