"""Contacts: two animals together at a time."""

import pyarrow.compute as pc

from ethomine.cleaning.kinds import base
from ethomine.cleaning.rows import RowSet

SELF_CONTACT = "the animal is its own partner"
NEGATIVE_DURATION = "the duration is negative"


def _build_names(*suffixes: str) -> str:
    prefixes = ("animal", "id", "individual", "ind", "node", "tag")
    return " ".join(f"{prefix}_{suffix}" for prefix in prefixes for suffix in suffixes)


class ContactsKind(base.TableKind):
    """A row is one contact, given once for the pair."""

    columns = {
        "session": base.SESSION,
        "animal": base.ANIMAL.add_names(f"{_build_names('1', 'a')} i from source focal id"),
        "time": base.TIME.add_names(before="t", after="start start_time"),
        "partner": base.ColumnSpec("id", required=True).add_names(
            f"partner_id {_build_names('2', 'b')} j to target other contact"
        ),
        "duration": base.DURATION,
    }
    tie_breakers = identity_columns = ("partner",)

    def clean_rows(self, rows: RowSet, context: base.CleaningContext) -> None:
        """Reject self-contacts and negative durations."""
        rows.reject(pc.equal(rows["animal"], rows["partner"]), SELF_CONTACT)
        if "duration" in rows:
            rows.reject(rows.get_floats("duration") < 0, NEGATIVE_DURATION)


KIND = ContactsKind()
