"""The binary HDC classifier: its model, its training, and its hardware."""
