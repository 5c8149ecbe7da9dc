"""What a plain union of two trace databases would get wrong. The other one's tables are here as `part_<name>`."""
