"""Whether a call runs or asks first. Nothing here reads the owner's wording."""
