"""Evaluate a paper's claims, and write its section of the report."""

from importlib import import_module

from ethomine.papers.claims import CLAIMS, tabulate_verdicts
from ethomine.papers.sections import add_claims
from ethomine.papers.tables import read_tables, write_tables
from ethomine.report.section import Section
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    tables = read_tables(job.input.tables)
    verdicts = import_module(f"ethomine.papers.{job.name}.claims").evaluate_claims(tables)
    claims = tabulate_verdicts(verdicts)
    write_tables(job.output, {"claims": claims}, {"claims": CLAIMS})

    paper = import_module(f"ethomine.papers.{job.name}.section")
    section = Section(job.name, paper.TITLE, job.output.figures)
    add_claims(section, claims)
    paper.fill_section(section, tables)
    section.save(job.output.section)
