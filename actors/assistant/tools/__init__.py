"""The tools that a model can call, in a module for each subject."""
