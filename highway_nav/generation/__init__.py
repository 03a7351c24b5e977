"""Random networks of two-way corridors."""
