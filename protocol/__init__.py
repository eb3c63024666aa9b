"""Internal. Typed messages, their wire format, and the sockets that carry them."""
