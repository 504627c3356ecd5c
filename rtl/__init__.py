"""Amaranth components. They take plain sizes and memory images, and never import `golden`."""
