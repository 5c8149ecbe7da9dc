"""The trace database: its schema, the journal in front of it, and the ways in and out."""
