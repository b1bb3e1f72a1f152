"""The pipeline's steps: each loads its inputs, calls a feature and returns what to publish."""
