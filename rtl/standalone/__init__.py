"""What lets a core work with no computer attached: a sensor before it, and reports after it."""
