"""Threads, the files they are read from, and the folds they are dealt to."""
