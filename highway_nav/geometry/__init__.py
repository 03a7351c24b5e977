"""Polylines, the segment grid, rays and boxes. Knows nothing of roads."""
