"""The supervisor process, which owns the bus, the ports, actor lifecycles, health and the log."""
