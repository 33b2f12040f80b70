"""The overall figure of the core suites, as one more column of a grid."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from permanence.benchmark.results.statistics import Summary
from permanence.benchmark.task import CORE
from permanence.report.grouping import Board
from permanence.report.standings import Floor, Standing

MEANING = "{core} is the mean over {suites}, and its floor the mean of theirs."


@dataclass(frozen=True)
class CoreStanding(Standing):
    suites: Sequence[Standing]

    @cached_property
    def metrics(self) -> dict[str, Summary | None]:
        return self.rulebook.over_core([one.scores for one in self.suites])

    def floor(self, metric: str) -> Floor | None:
        floors = [floor.mean for one in self.suites if (floor := one.floor(metric))]
        return Floor("each suite's", float(np.mean(floors))) if len(floors) == len(self.suites) else None


def core_boards(boards: Sequence[Board]) -> list[Board]:
    """One for each set of objects, view and look that has every core suite exactly once."""
    groups, found = defaultdict(list), []
    for board in (board for board in boards if board.first.suite in board.rulebook.core):
        groups[board.first.assets, board.first.see_through, board.first.look].append(board)
    for group in groups.values():
        if sorted(board.first.suite for board in group) == sorted(group[0].rulebook.core):
            columns = [{one.name: one for one in board.standings} for board in group]
            names = [name for name in columns[0] if all(name in column for column in columns)]
            rows: list[Standing] = [CoreStanding(n, columns[0][n].runs, [one[n] for one in columns]) for n in names]
            found.append(Board(CORE + group[0].title.removeprefix(group[0].first.suite), rows))
    return found
