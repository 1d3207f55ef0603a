"""The representations. ``NAME.py`` fits a method, and ``NAME_fitted.py`` applies it without scikit-learn."""
