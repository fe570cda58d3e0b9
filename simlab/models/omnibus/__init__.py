"""What the F tests and the chi-square test share."""
