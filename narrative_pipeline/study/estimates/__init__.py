"""Shares of narratives and answers, corrected for the draw, with intervals."""
