"""Lanes and networks for highway-env's own environments."""
