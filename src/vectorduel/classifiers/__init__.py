"""The classifiers by name, how they are fitted, and the fitted heads that a model keeps."""
