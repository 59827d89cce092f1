"""The Automatically Annotated Recognizer: train on speech and its text, recognize, and score."""

import lazy_loader

# The names are listed in __init__.pyi, and each is imported when first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
