"""From a batch of cells to its tallies and exact values: cut points, blocks of replicates, and pools."""
