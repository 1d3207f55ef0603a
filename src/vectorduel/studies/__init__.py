"""The two papers, each a config on the engine that writes the paper's tables and figures."""
