"""From files to documents, passages, words and counts."""
