"""The host's share of a model, on the chip: from integer readings to levels. Twin: `golden.raw`."""
