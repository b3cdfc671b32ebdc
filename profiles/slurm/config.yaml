# Submit each step to Slurm. Rules state their own threads, memory and time.
# For an account, a partition or other limits, add a profile of your own: see docs/clusters.md.
executor: slurm
jobs: 100
local-cores: 2 # for the small steps that stay on the login node
retries: 2 # each with twice the memory and time
latency-wait: 60 # a network file system shows a node's new files late
slurm-init-seconds-before-status-checks: 15 # most steps end well before the default 40
# All but the source cache, which lies in the home directory that a node may lack.
shared-fs-usage: [input-output, persistence, software-deployment, sources, storage-local-copies]
