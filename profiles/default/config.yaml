# Snakemake reads this by itself, as it lies beside the Snakefile.
nolock: true # ethomine holds a lock that the operating system frees after a kill
rerun-incomplete: true
keep-going: true # one failed analysis does not cost the others
scheduler: greedy # the default starts a linear solver before each job
