"""The layout step: two-way corridors become directed lanes, junctions, markings, curbs and signals."""
