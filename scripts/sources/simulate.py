"""Write the tables of a simulation as the CSV files that a user would supply."""

from importlib import import_module

from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    name = job.wildcards.simulation
    tables = import_module(f"ethomine.datasets.simulators.{name}").simulate(job.seed)
    job.output.tables.mkdir()
    for table, rows in tables.items():
        rows.to_csv(job.output.tables / f"{table}.csv", index=False)
    # `simulate:NAME` is the first table.
    if name not in tables:
        (job.output.tables / f"{name}.csv").symlink_to(f"{next(iter(tables))}.csv")
