"""Work that uses the whole path: the demo, sweeps for a design, and the papers' experiments."""
