"""From a goal to the threshold or size that meets it, with what it costs."""
