"""Checks and generators for the project itself. They are not part of the package."""
