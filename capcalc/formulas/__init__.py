"""Users' formulas as trees, which can be evaluated, enclosed over a cell, and expanded at a point or at infinity."""
