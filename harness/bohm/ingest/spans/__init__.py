"""From the spans of a trace, whichever program wrote them, to one route."""
