"""What the database holds of each cell, as arrays."""
