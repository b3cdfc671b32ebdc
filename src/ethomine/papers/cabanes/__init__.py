"""Cabanes and Bennani: DS2L-SOM, its dissimilarity, a shop and an ant colony."""
