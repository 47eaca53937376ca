"""Overlap, distances and agreement."""
