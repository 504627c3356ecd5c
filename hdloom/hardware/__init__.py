"""A model laid out as a chain of stages, with its cycles, its area and its link's frames."""
