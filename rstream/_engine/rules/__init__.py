"""What each command decides: one module for each family, free of Python objects."""
