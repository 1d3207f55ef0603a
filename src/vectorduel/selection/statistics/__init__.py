"""How far scores can be trusted. These are functions of plain arrays."""
