"""Building the book and rerunning the study: what the Makefile calls."""
