"""Bridge networks. Only training needs PyTorch."""
