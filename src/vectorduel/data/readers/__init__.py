"""File formats and the exports of labelling tools. Readers know nothing of learning."""
