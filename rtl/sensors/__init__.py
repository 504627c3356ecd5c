"""Sensors' interfaces. Each drives its `pins`, and gives on `o` one channel's reading after another."""
