"""Pages with sliders, each one HTML file that works offline. `simlab.explore` writes them."""
