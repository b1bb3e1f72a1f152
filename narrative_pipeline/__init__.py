"""Find the competing narratives in a corpus, who tells which, and how that changes."""
