"""From cells to blocks of replicates to tables."""
