"""The mathematics: plain estimators on arrays."""
