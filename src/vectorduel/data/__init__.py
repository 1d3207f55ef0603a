"""Labelled texts as people save them: tables, their columns, and the built-in data sets."""
