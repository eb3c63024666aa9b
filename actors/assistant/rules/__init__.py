"""What each request does to the owner's records. The live and simulated worlds both run this."""
