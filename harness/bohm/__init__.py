"""Find out which models and tools in a compound AI system deserve trust."""
