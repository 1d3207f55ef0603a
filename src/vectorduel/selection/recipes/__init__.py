"""How each kind of model is fitted, as cached steps."""
