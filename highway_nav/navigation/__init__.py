"""The segment graph, route tables and lookups."""
