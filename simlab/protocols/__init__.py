"""How studies run: at a fixed size, with interim looks, or as the best of several."""
