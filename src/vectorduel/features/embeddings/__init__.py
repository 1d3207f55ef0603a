"""Word vectors, trained here or loaded, and contextual encoders. ``sources`` finds them by name."""
