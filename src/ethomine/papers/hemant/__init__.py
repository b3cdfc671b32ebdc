"""Hemant et al.: frequent patterns in trees of interactions."""
