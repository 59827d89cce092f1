"""The stages that turn a corpus into a model."""
