"""Texts to tokens and counts. Nothing here learns from data, so one pass serves all folds."""
