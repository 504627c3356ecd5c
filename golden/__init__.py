"""The integer NumPy model: the definition of every result. It never imports `rtl`."""
