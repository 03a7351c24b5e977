"""Hazards: where they happen, who plays them, and when they are set off."""
