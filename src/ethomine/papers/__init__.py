"""The tables, figures and claims of the four papers, rebuilt from the analyses."""
