"""Muscioni et al.: the behaviour of baboons, classified with their social network."""
