"""The limit of the path, from its own equations: atoms, continuous parts and the gaps between them."""
