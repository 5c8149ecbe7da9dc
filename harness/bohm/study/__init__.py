"""From a study file to a trace database: settings, the plan, and the scheduler that carries it out."""
