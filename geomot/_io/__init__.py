"""Readers and writers of files. Each module imports the libraries of its own formats."""
