"""The pygame view and map plots."""
