"""Merge the links of all partitions into the network of the whole recording."""

import networkx as nx

from ethomine.analyses.classify.features.pair_totals import build_graph, merge_links
from ethomine.analyses.classify.schemas import NETWORK, PLAN
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    network = merge_links(job.input.links, job.input.recorded)
    NETWORK.write(job.output.network, network)
    animals = PLAN.read_metadata(job.input.plan).extents["animal"]
    nx.write_graphml(build_graph(network, animals), job.output.graphml)
