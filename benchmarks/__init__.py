"""The library against plain code, side by side on the real data: ``make bench``."""
