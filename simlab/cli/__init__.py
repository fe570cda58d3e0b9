"""Arguments in, text out. Heavy imports wait inside the commands, so that help is instant."""
