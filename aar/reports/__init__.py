"""What a model or a score holds, as figures, pages and pictures."""
