"""From evidence to verdicts, directly or through cut points."""
