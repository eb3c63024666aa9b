"""Internal. The SQLite databases: a package for each file, a module for each subject."""
