"""Scores for policies, the baselines to put beside them, and recordings of episodes."""
