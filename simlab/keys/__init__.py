"""Keys: how a part declares them, and how their values are read and checked."""
