"""The owner's marks on turns: their private cases, their lessons, and replays of them."""
