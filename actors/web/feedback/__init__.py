"""The page and the routes of the owner's marks on turns."""
