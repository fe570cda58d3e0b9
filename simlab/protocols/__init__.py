"""How studies run: at a fixed size, with interim looks, as the best of several, or matched with data."""
