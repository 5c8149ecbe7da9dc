"""What was measured, as sentences, tables and flat rows. Nothing here computes a result."""
