"""Full streets: road users that come and go around the agents, and the hazards on their routes."""
