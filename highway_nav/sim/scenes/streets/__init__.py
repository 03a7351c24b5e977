"""Where pedestrians walk, cars park, cyclists ride and buses fit, worked out for any map."""
