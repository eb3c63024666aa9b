"""Help for a small model. An aid may steer it or ask the owner, and never alters a call."""
