"""The closed sets in which every projection must lie."""
