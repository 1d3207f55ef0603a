"""What is to be learnt: the inputs, the target, its metrics, and the splits that score it."""
