"""Mine the patterns of the sequences."""

from ethomine.analyses.contrast.dataset import SymbolDataset
from ethomine.analyses.contrast.mining.miners import create_miner
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    data = SymbolDataset(job.input.symbols, job.input.sequences)
    miner = create_miner(data.corpus, job.settings.skip)
    data.write_mined(job.output.mined, miner.mine_patterns(data.build_search(job.settings)))
