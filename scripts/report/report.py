"""Assemble the report, and write the run record beside it."""

import json
from pathlib import Path

from ethomine.report.page import write_page
from ethomine.workflow.checksums import ChecksumCache
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    ChecksumCache(Path()).reject_changed_files()
    record = write_page(job.output.page, job.params.run)
    job.output.record.write_text(json.dumps(record, indent=1), encoding="utf-8")
