"""What logs show that someone else routed: fair pass rates, the use of tools, and changes over time."""
