"""A module for each kind of encoder, named by the `model_type` in its config.json."""
