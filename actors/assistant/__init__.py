"""The turn loop and its tools. It reaches outside only through a Model and a World."""
