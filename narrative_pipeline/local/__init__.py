"""Pretrained models that run on this machine."""
