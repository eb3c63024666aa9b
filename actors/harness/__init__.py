"""A simulated world, and scenarios that judge the assistant by what it does there."""
