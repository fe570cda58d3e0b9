"""The backward kernel of Student's t. Its modules import Numba.

After a small step, h falls to 0 like a square root and stays there, which a polynomial for log h cannot
follow. So this kernel holds h itself as a piecewise polynomial, and does not build on `SmoothReach`.
"""
