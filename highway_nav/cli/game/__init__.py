"""The game behind `highway-nav drive`, and the viewer behind `highway-nav replay`."""
