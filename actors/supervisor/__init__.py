"""The process that owns the bus, the ports, the actors' lives, health and the log."""
