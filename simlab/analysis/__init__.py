"""Users' own data, through the code that the sweeps use."""
