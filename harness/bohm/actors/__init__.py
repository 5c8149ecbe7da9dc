"""Drivers and tools: what each is asked, and how a pick is read from a reply."""
