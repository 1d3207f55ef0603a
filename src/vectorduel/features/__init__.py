"""From texts and other columns to feature matrices."""
