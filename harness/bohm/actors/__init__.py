"""Drivers and tools. Each kind is one module in `drivers` or `tools`. It says what to ask, and the study asks it."""
