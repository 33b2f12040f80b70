"""Results as plain text, 80 columns wide."""

import textwrap
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from rich.cells import cell_len

from permanence.benchmark.scores import Metric
from permanence.report.core import core_boards
from permanence.report.grid import metric_rows
from permanence.report.grouping import Board, by_world, one_line
from permanence.report.standings import Standing
from permanence.report.tables import FLOOR_MARK, supervision

WIDTH, NAME_WIDTH = 80, 14


def text_table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header and an empty one is a rule. A name that is too long gets a line of its own.

    A title such as "choice: where" takes two lines.
    """
    above, _, below = zip(*(title.rpartition(": ") for title in rows[0]), strict=True)
    header, rows = [above] * any(above) + [below], rows[1:]
    widths = [max(map(cell_len, column)) for column in zip(*header, *filter(None, rows), strict=True)]
    gap = 2 if sum(widths) + 2 * (len(widths) - 1) <= WIDTH else 1
    rest = sum(widths[1:]) + gap * (len(widths) - 1)
    room = min(widths[0], WIDTH - rest)
    lines = []
    for row in [*header, (), *rows]:
        if not row:
            lines.append("-" * (room + rest))
            continue
        name, *cells = row
        if cell_len(name) > room:
            lines.append(name)
            name = ""
        padded = (cell.rjust(width + gap) for cell, width in zip(cells, widths[1:], strict=True))
        lines.append(name + " " * (room - cell_len(name)) + "".join(padded).rstrip())
    return "\n".join(lines)


def all_tables(boards: Sequence[Board]) -> str:
    """Each board's scores, and a grid of the headlines where there are several."""
    parts = [score_tables(board) for board in boards]
    for peers in (peers for peers in by_world(boards) if len(peers) > 1):
        parts += filter(None, (grid_table([*core_boards(peers), *peers], name) for name in peers[0].rulebook.headlines))
    return "\n\n\n".join(parts)


def score_tables(board: Board) -> str:
    """The models, a rule, then the controls."""
    tables: list[list[Metric]] = []
    for _, group in groupby(board.metrics.values(), key=lambda metric: metric.rank // 100):
        metrics = list(group)
        if len(tables) > 1 and _width(board, tables[-1] + metrics) <= WIDTH - NAME_WIDTH:
            tables[-1] += metrics
        else:
            tables.append(metrics)
    notes = textwrap.fill(" ".join(_notes(board)), WIDTH, break_on_hyphens=False)
    return "\n\n".join([board.about, *(_table(board, metrics) for metrics in tables), notes])


def _cell(standing: Standing, metric: Metric) -> str:
    if (summary := standing.metrics.get(metric.name)) is None:
        return "-"
    half = f" ±{(summary.ci95[1] - summary.ci95[0]) / 2:.3f}"
    return metric.text(summary.mean) + half * metric.with_interval


def _width(board: Board, metrics: Sequence[Metric]) -> int:
    columns = [[*metric.title.split(": "), *(_cell(one, metric) for one in board.standings)] for metric in metrics]
    return sum(max(map(len, column)) + 2 for column in columns)


def _table(board: Board, metrics: Sequence[Metric]) -> str:
    shown = [one for one in board.standings if any(one.metrics.get(metric.name) for metric in metrics)]
    models, controls = (
        [[one_line(one.name), *(_cell(one, metric) for metric in metrics)] for one in shown if one.control == control]
        for control in (False, True)
    )
    rule: list[list[str]] = [[]] if models and controls else []
    return text_table([["model", *(metric.title for metric in metrics)], *models, *rule, *controls])


def _notes(board: Board) -> list[str]:
    controls = [one.name + " (reads the truth)" * one.reads_truth for one in board.standings if one.control]
    notes = [board.rulebook.footnote, "± is half a 95% interval.", f"Controls: {', '.join(controls)}."]
    for name in board.rulebook.headlines:
        if floor := board.floor(name):
            notes.append(
                f"The trick floor of {name} is {board.rulebook.metrics[name].text(floor.mean)} ({floor.trick})."
            )
        if within := [one_line(one.name) for one in board.models if one.is_within_floor(name)]:
            notes.append(f"It is not cleared by {', '.join(within)}.")
    given = defaultdict(list)
    for one in (one for one in board.models if one.first.supervision):
        given[supervision(one)].append(one.name)
    return notes + [one_line(f"Supervision of {', '.join(names)}: {what}.") for what, names in given.items()]


def grid_table(boards: Sequence[Board], metric: str, corner: str = "", controls: bool = True) -> str:
    """One metric of each model on each board, in as many blocks as 80 columns need."""
    rows = metric_rows(boards, boards[0].rulebook.metrics[metric], controls)
    names = [corner or metric, *("  " * row.is_detail + one_line(row.name) for row in rows)]
    blocks: list[list[list[str]]] = []
    for place, board in enumerate(boards if rows else ()):
        column = [board.title, *(row.cells[place].text.replace("–", "-") for row in rows)]
        if not blocks or sum(max(map(cell_len, one)) + 1 for one in [*blocks[-1], column]) > WIDTH - NAME_WIDTH:
            blocks.append([])
        blocks[-1].append(column)
    text = "\n\n".join(text_table(list(zip(names, *columns, strict=True))) for columns in blocks)
    return text + f"\n{FLOOR_MARK} The interval doesn't clear the trick floor." * (FLOOR_MARK in text)
