"""Texts to tokens and counts. Tokenising and counting learn nothing, so all folds share them."""
