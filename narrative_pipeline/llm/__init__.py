"""Calls to language models: providers, the ledger, the budget and prompts."""
