"""`RoadMap` and every source of one."""
