"""One area of interest: relevance, questions, readers, sampling, estimates and summaries."""
