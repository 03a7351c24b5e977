"""The `highway-nav` command."""
