"""From acoustic scores, word HMMs and n-grams to words."""
