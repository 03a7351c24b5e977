"""The game behind `highway-nav drive`."""
