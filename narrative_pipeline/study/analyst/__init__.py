"""The language model that interprets: it names topics, designs questions and writes summaries."""
