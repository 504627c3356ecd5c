"""The files that go with a generated core."""
