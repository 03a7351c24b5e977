"""`CityDriving`, the observation for full streets."""
