"""Calls to OpenAI-compatible servers: the client, its retries and limits, and what calls cost."""
