"""All that knows Snakemake: launcher, progress, fingerprints and the script wrapper."""
