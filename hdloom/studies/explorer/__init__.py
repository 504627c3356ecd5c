"""Searching for the model and the folding that suit a board."""
