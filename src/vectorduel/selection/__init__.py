"""Choosing a model: the settings, the recipes, the search over them, and the verdict."""
