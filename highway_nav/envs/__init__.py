"""Gymnasium environments and their adapters."""
