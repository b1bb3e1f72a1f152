"""The wire formats of Anthropic, and of OpenAI and the servers that follow it."""
