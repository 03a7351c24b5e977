"""Compiled observations: a file for each."""
