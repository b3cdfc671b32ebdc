"""Sakuma et al.: discriminative patterns in the movement of worms and shearwaters."""
