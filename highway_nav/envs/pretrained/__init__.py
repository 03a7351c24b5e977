"""The driver that ships with the package: its network, and its weights in `driver.npz`."""
