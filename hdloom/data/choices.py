"""What a user says about a table's columns."""

from typing import NamedTuple


class Choices(NamedTuple):
    """Columns by name or index, as `read_data` describes them, and spellings of a missing value."""

    label: str | None = None
    task: str | None = None
    recording: str | None = None
    text: str | None = None
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()

    @property
    def roles(self) -> dict[str, str | None]:
        """The column that was chosen for each role, if any."""
        return {role: getattr(self, role) for role in self._fields[:4]}
