"""Trained models and their files. Nothing here needs more than NumPy, or knows of hardware."""
