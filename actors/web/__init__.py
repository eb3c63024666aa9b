"""The web app and its JSON routes. It is a stateless client of the bus, like a command."""
