"""A study's models behind one OpenAI-compatible address. `relay` has one request from top to bottom."""

MODEL = "bohm"  # the name under which a request is routed
HOST, PORT = "127.0.0.1", 8420
MAX_REQUESTS = 256  # each takes two sockets, and a process is often allowed only 1,024
MAX_BODY_MB = 16
