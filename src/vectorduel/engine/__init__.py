"""Work as a graph of cached steps: their keys, the store that holds their results, and running them."""
