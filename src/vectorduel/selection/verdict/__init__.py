"""From trials to a leaderboard, a choice and its sentences."""
