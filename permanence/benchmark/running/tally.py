"""One player's scores as they come in, with a journal on disk from which a stopped run goes on."""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from permanence.benchmark.running.pictures import Album
from permanence.errors import PermanenceError

JOURNAL_VERSION = 2


class Row(TypedDict):
    index: int
    facts: dict[str, Any]  # episode_id, target, hidden_frames
    scores: dict[str, float]
    steps: dict[str, list[float | None]]
    seconds: float
    merit: float | None  # what ranks it among the pictures
    picture: dict[str, Any] | None


class Tally:
    def __init__(self, names: Sequence[str], count: int, journal: Path | None) -> None:
        self.count, self.journal = count, journal
        self.done, self.seconds = 0, 0.0
        self.facts: dict[str, list[Any]] = defaultdict(list)
        self.per_episode: dict[str, list[float | None]] = {name: [] for name in names}
        self._steps: dict[str, np.ndarray] = {}  # (2, horizon): sums and counts
        self.album = Album()
        if journal and journal.is_file():
            self._replay(journal)

    @property
    def per_step(self) -> dict[str, list[float | None]]:
        return {name: [total / n if n else None for total, n in sums.T.tolist()] for name, sums in self._steps.items()}

    def extend(self, rows: Sequence[Row]) -> None:
        for row in rows:
            self._add(row)
        if self.journal:
            try:
                self.journal.parent.mkdir(parents=True, exist_ok=True)
                with self.journal.open("a", encoding="utf-8") as stream:
                    # The newline comes first, to end a line that a killed run left unfinished.
                    stream.write("\n" + json.dumps({"format_version": JOURNAL_VERSION, "rows": rows}))
            except OSError as error:
                raise PermanenceError(
                    f"Cannot write in {self.journal.parent}: {error.strerror}. Free some space or choose another --out."
                ) from error

    def _replay(self, journal: Path) -> None:
        with journal.open("rb") as lines:
            for line in lines:
                with suppress(ValueError):
                    batch = json.loads(line)
                    for row in batch["rows"] if batch["format_version"] == JOURNAL_VERSION else ():
                        self._add(row)

    def _add(self, row: Row) -> None:
        if row["index"] != self.done or self.done == self.count:
            return
        self.done += 1
        if not self.album.offer(row["index"], row["merit"], row["picture"]):
            row["picture"] = None  # spares the journal
        self.seconds += row["seconds"]
        for name, fact in row["facts"].items():
            self.facts[name].append(fact)
        for name, scores in self.per_episode.items():
            scores.append(row["scores"].get(name))
        for name, steps in row["steps"].items():
            values = np.array(steps, float)
            self._steps[name] = self._steps.get(name, 0) + np.stack([np.nan_to_num(values), ~np.isnan(values)])
