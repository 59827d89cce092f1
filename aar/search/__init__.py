"""From acoustic scores, word models and n-grams to words."""
