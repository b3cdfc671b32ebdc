"""Verify or download the files of a public data set."""

from ethomine.datasets.catalogue import fetch_entries
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    fetch_entries(job.params.files)
    lines = [f"{entry.sha256}  {entry.name}\n" for entry in job.params.files]
    job.output.checksums.write_text("".join(lines), encoding="utf-8")
