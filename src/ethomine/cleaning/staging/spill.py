"""Store tables on disk between the two passes."""

from pathlib import Path

import pyarrow as pa


def write_arrow(path: Path, table: pa.Table) -> None:
    """Write `table` as an Arrow IPC file, of which `map_arrow` can read any slice."""
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table.unify_dictionaries())


def map_arrow(path: Path) -> pa.Table:
    """Memory-map the table at `path`."""
    with pa.memory_map(str(path)) as file:
        return pa.ipc.open_file(file).read_all()
