"""Logs, matrices and other trace databases on their way in, and route logs on their way out."""
