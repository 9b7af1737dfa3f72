"""Runs as values: their specs, their records, and the grids that the book asks for."""
