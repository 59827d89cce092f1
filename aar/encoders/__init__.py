"""Pretrained speech encoders, whose outputs feed a stream."""
