"""Find the table that describes a data set's animals, by the ids that it shares with the data."""

from collections.abc import Iterator, Sequence
from typing import Any

from ethomine.scaffold.file_inspection import InspectedFile
from ethomine.scaffold.inference import ConfigInference
from ethomine.scaffold.kind_detection import is_id_like_name
from ethomine.scaffold.paths import format_study_path

_MAX_ATTEMPTS = 3


def add_animal_table(inference: ConfigInference, tables: Sequence[InspectedFile]) -> None:
    """Set `animals` to the one of `tables` that lists the most animals, if any lists enough."""
    block = inference.block
    matches = [(table, *match) for table in tables for match in _match_id_columns(inference, table)]
    for table, _, column, keys in sorted(matches, key=lambda match: -match[1])[:_MAX_ATTEMPTS]:
        path = format_study_path(table.path, inference.directory)
        table_keys = {"files": path} | ({"sheet": table.sheet} if table.sheet else {})
        plain: Any = table_keys if table.sheet else path
        day_first = table_keys | {"date_format": "day-first"}
        for animals in (plain, table_keys | {"columns": {"animal": column}}, day_first):
            if inference.try_keys(animals=animals, **keys):
                comment = _describe_coverage(inference)
                if animals is day_first:
                    block.guess_key("animals", animals, f"its dates are day-first; {comment}")
                else:
                    block.set_key("animals", animals, comment)
                if keys:
                    block.comments["from_name"] = "the files are named after its animals"
                return
        problem = inference.preview_keys(animals=plain, **keys).problems[0]
        block.suggest_key("animals", plain, f"Seems to list the animals, but {problem}")


def _describe_coverage(inference: ConfigInference) -> str:
    counts = inference.preview.metadata.counts
    listed_count = counts.get("listed", 0)
    fraction = listed_count / max(listed_count + counts.get("unlisted", 0), 1)
    outcome = "set aside" if inference.kind == "detections" else "kept"
    remainder = f"; the {1 - fraction:.1%} of rows whose animal it lacks are {outcome}"
    return "a row for each animal" + remainder * (fraction < 1)


def _match_id_columns(
    inference: ConfigInference, table: InspectedFile
) -> Iterator[tuple[float, str, dict[str, str]]]:
    """Yield the score, name and required keys of each column of `table` that has the data's ids."""
    animals, keys = inference.preview.animals, inference.block.keys
    id_sets = [set(animals[name].dropna()) - {""} for name in ("animal", "tag") if name in animals]
    if keys.get("ids_within"):
        id_sets = [{animal.rpartition("/")[2] for animal in id_sets[0]}]
    lacks_ids = not inference.preview.metadata.has_animal_ids and "from_name" not in keys
    for column in table.rows.columns if table.rows.shape[1] > 1 else ():
        cells = table.rows[column].dropna()
        table_ids, is_id = set(cells), is_id_like_name(column)
        if not is_id and (len(table_ids) < len(cells) or cells.str.fullmatch(r"\d{1,3}").all()):
            continue  # Small numbers match by chance.
        for data_ids in filter(None, id_sets):
            match_count = len(data_ids & table_ids)
            covers_table = inference.kind == "events" and match_count * 2 > len(table_ids) > 2
            if match_count * 2 >= len(data_ids) or covers_table:
                yield match_count / len(data_ids) + 0.01 * is_id, column, {}
        if lacks_ids and (template := _infer_name_template(inference.files, table_ids)):
            yield 0.9, column, {"from_name": template}


def _infer_name_template(files: Sequence[InspectedFile], ids: set[str]) -> str | None:
    """Return the `from_name` that extracts one of `ids` from the names of most `files`."""
    for separator in "_- ":
        names = [file.path.name.partition(".")[0].split(separator) for file in files]
        min_length = min(map(len, names))
        for index in range(min(4, min_length)) if max(map(len, names)) > 1 else ():
            if sum(parts[index] in ids for parts in names) * 2 > len(names):
                values = [{parts[i] for parts in names} for i in range(index)]
                prefix = [distinct.pop() if len(distinct) == 1 else "*" for distinct in values]
                return separator.join([*prefix, "{animal}", *["*"] * (min_length > index + 1)])
    return None
