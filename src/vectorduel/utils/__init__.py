"""Errors, files, escaping and threads, which every other package uses."""
