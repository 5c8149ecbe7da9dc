"""Finding the answer in a reply."""
