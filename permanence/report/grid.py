"""The table for a paper: models by suites."""

from collections.abc import Sequence
from dataclasses import replace

from permanence.benchmark.scores import Metric
from permanence.benchmark.task import CORE
from permanence.report.core import MEANING, core_boards
from permanence.report.grouping import Board
from permanence.report.standings import Standing
from permanence.report.tables import (
    FLOORS,
    INTERVALS,
    Cell,
    Row,
    Table,
    column_title,
    floor_cell,
    score_cell,
    supervision,
)


def score_grid(boards: Sequence[Board], controls: bool = False) -> Table:
    """Boards of one kind of world, with a block of rows for each headline."""
    rules, rows, columns = boards[0].rulebook, [], [*core_boards(boards), *boards]
    for name in rules.headlines:
        if block := metric_rows(columns, rules.metrics[name], controls):
            rows += [Row(column_title(rules.metrics[name])), *block]
    caption = [" ".join(f"{rules.metrics[name].title}: {rules.metrics[name].meaning}" for name in rules.headlines)]
    caption += [INTERVALS, "The best model is in bold."]
    caption += [FLOORS] * any(board.floor(name) for board in boards for name in rules.headlines)
    caption += [MEANING.format(core=CORE, suites=", ".join(rules.core))] * (len(columns) > len(boards))
    caption += [f"Episodes: {_episodes(boards)}."]
    return Table(["model", *(board.title for board in columns)], rows, "Models by suite", " ".join(caption))


def metric_rows(boards: Sequence[Board], metric: Metric, controls: bool) -> list[Row]:
    """The models, then the trick floor. The controls follow if asked for, or if there is no floor."""
    metric = replace(metric, style=metric.grid_style or metric.style)
    columns = [{standing.name: standing for standing in board.standings} for board in boards]
    examples = {name: standing for column in columns for name, standing in column.items()}
    summaries = [{name: one.overall(metric.name) for name, one in column.items()} for column in columns]
    means = [[s.mean for name, s in column.items() if s and not examples[name].control] for column in summaries]
    bests = [metric.text((max if metric.higher_is_better else min)(column)) if column else "" for column in means]

    def rows_of(name: str) -> list[Row]:
        own, cells = [column.get(name) for column in columns], []
        for one, column, best in zip(own, summaries, bests, strict=True):
            summary = column.get(name)
            cell = score_cell(metric, summary, bool(one and one.is_within_floor(metric.name)), shaded=True)
            cells.append(
                replace(cell, best=bool(one and summary and not one.control and metric.text(summary.mean) == best))
            )
        if all(cell == Cell() for cell in cells):
            return []
        example = examples[name]
        details = [] if example.draws or example.control else _details(own, metric)
        return [Row(name, cells, example.control, supervision(example)), *details]

    rows = [row for name, one in examples.items() if not one.control for row in rows_of(name)]
    if floored := any(board.floor(metric.name) for board in boards):
        rows.append(Row("trick floor", [floor_cell(board, metric) for board in boards], True, "control"))
    if controls or not floored:
        rows += [row for name, one in examples.items() if one.control for row in rows_of(name)]
    return rows


def _details(standings: Sequence[Standing | None], whole: Metric) -> list[Row]:
    """A row for each kind of twin, since for a model that doesn't draw some kinds tell far more than others."""
    rules = next(filter(None, standings)).rulebook
    return [
        Row(
            part.title.rpartition(": ")[2],
            [score_cell(whole, one.metrics.get(name) if one else None) for one in standings],
            is_detail=True,
        )
        for name, part in rules.metrics.items()
        if part.part_of == whole.name and any(one and one.metrics.get(name) for one in standings)
    ]


def _episodes(boards: Sequence[Board]) -> str:
    """For each model, unless all had as many."""
    counts: dict[str, set[int]] = {}
    for standing in (standing for board in boards for standing in board.models or board.standings):
        counts.setdefault(standing.name, set()).add(len(standing.episodes))
    spans = {name: " to ".join(f"{n:,}" for n in sorted({min(own), max(own)})) for name, own in counts.items()}
    if len(set(spans.values())) == 1:
        return f"{spans.popitem()[1]} a suite"
    return ", ".join(f"{span} for {name}" for name, span in spans.items())
