"""What every actor is built on: its loop, its threads and its transactions."""
