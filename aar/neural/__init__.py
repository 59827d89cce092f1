"""A small TDNN acoustic model, and its training by LF-MMI."""
