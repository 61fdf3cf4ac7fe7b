"""Figures. Importing any of these modules needs matplotlib."""
