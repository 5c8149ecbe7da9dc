"""Route logs that are tables: from their columns to routes."""
