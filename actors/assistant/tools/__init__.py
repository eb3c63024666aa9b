"""What a model may ask for, a module for each subject."""
