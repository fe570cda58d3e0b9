"""Arguments in, text out. Heavy imports wait inside the commands, so that help is instant."""

import gc

gc.set_threshold(400_000)  # a run's imports make some 220,000 objects, and next to no garbage
