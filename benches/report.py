"""Turn the benchmark's figures into Markdown tables and a chart.

Usage: report.py FIGURES CHART. A figure that several rounds gave is their median.
"""

import json
import math
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path

Cell = tuple[str, str, str]
"""Table, row and column."""


@dataclass(frozen=True)
class Figure:
    value: float
    unit: str

    def __str__(self) -> str:
        scales = {"µs": ["µs", "ms", "s"], "B": ["B", "KB", "MB", "GB"]}.get(self.unit, [self.unit])
        value = float(f"{self.value:.3g}")
        while value >= 1000 and len(scales) > 1:
            value, scales = value / 1000, scales[1:]
        return f"{value:,g} {scales[0]}".replace(" /", "/").strip()

    def speed(self) -> float:
        return self.value if self.unit == "/s" else 1 / self.value


Figures = dict[Cell, Figure]


@dataclass(frozen=True)
class Target:
    """`ours` against the best of the columns `others`."""

    name: str
    ours: Cell
    others: tuple[str, ...]
    kind: str
    """faster: times their speed. within: times their time. adds: milliseconds more."""
    goal: float
    their_row: str = ""


STORED, MCP = "Stored files", "MCP, at the Python client"
PEERS = ("deepagents", "minifs")
REFERENCE = ("reference server",)


def on_postgres(row: str, goal: float, their_row: str = "") -> Target:
    return Target(row, (STORED, row, "Postgres"), PEERS, "faster", goal, their_row)


def beside(table: str, row: str, kind: str, goal: float) -> Target:
    ours, other = ("vfs", "the program") if table == "Workspace" else ("bash-guard", "floor")
    return Target(row, (table, row, ours), (other,), kind, goal)


OWN_FILES = "16 writers on their own files"
TARGETS = [
    *(on_postgres(row, 2) for row in ("Read", "Write", "Edit")),
    on_postgres("16 writers on one file", 5),
    on_postgres("Grep 10,000", 20),
    on_postgres("Grep 10,000, not cached", 4, "Grep 10,000"),
    on_postgres("List 10,000", 10),
    on_postgres("Glob 10 of 10,000", 2),
    on_postgres("List 10 beside 10,000", 2),
    Target("Read on SQLite", (STORED, "Read", "SQLite"), ("AgentFS",), "faster", 10),
    Target("Write on SQLite", (STORED, "Write", "SQLite"), ("AgentFS",), "faster", 2),
    Target("MCP start-up", (MCP, "Start-up", "SQLite"), REFERENCE, "faster", 10),
    Target("MCP Read", (MCP, "Read", "workspace"), REFERENCE, "faster", 2),
    Target(OWN_FILES, (STORED, OWN_FILES, "Postgres"), ("bare SQL",), "within", 1 / 0.6),
    Target("Read with 100 rules", ("Gate", "Read", "100 rules"), ("no rules",), "within", 1.05),
    beside("Workspace", "Grep 50,000 (rg -l)", "within", 1.3),
    beside("Workspace", "Glob 50,000 (rg --files)", "within", 1.3),
    beside("Workspace", "Bash (bash -c)", "adds", 4),
    beside("Workspace", "Bash naming a 10 MB mount (bash -c)", "adds", 5),
    beside("Workspace", "First copy of that mount (cp -r)", "within", 3),
    beside("bash-guard", "A command of the corpus (tree-sitter's parse)", "within", 2.5),
]


@dataclass(frozen=True)
class Outcome:
    target: Target
    ours: Figure
    other: str
    theirs: Figure

    def times_faster(self) -> float:
        """Rounded down, so that a near miss never reads as a hit."""
        ratio = self.ours.speed() / self.theirs.speed()
        scale: int = 10 ** (2 - math.floor(math.log10(ratio)))
        return math.floor(ratio * scale) / scale

    def row(self) -> list[str]:
        kind, goal = self.target.kind, self.target.goal
        value, words = {
            "faster": (self.times_faster(), "{:.3g}× as fast"),
            "within": (self.theirs.speed() / self.ours.speed(), "{:.3g}× the time"),
            "adds": ((self.ours.value - self.theirs.value) / 1000, "{:+.1f} ms"),
        }[kind]
        is_met = value >= goal if kind == "faster" else value <= goal
        is_named = self.target.name.endswith(")")
        theirs = str(self.theirs) if is_named else f"{self.other} {self.theirs}"
        result = [words.format(value), words.format(goal), "yes" if is_met else "**no**"]
        return [self.target.name, str(self.ours), theirs, *result]


def load(path: Path) -> Figures:
    rounds: dict[tuple[Cell, str], list[float]] = defaultdict(list)
    for line in map(json.loads, path.read_text().splitlines()):
        rounds[(line["table"], line["row"], line["column"]), line["unit"]].append(line["value"])
    return {
        cell: Figure(statistics.median(values), unit) for (cell, unit), values in rounds.items()
    }


def outcomes(figures: Figures) -> Iterator[Outcome]:
    for target in TARGETS:
        table, row, _ = target.ours
        cells = [(table, target.their_row or row, column) for column in target.others]
        if target.ours in figures and (cells := [cell for cell in cells if cell in figures]):
            best = max(cells, key=lambda cell: figures[cell].speed())
            yield Outcome(target, figures[target.ours], best[2], figures[best])


def markdown(title: str, head: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in [head, *rows]]
    return "\n".join(
        [f"### {title}\n", lines[0], "|---" + "|--:" * (len(head) - 1) + "|", *lines[1:], ""]
    )


def tables(figures: Figures) -> Iterator[str]:
    for table in dict.fromkeys(cell[0] for cell in figures):
        rows, columns = (
            dict.fromkeys(cell[axis] for cell in figures if cell[0] == table) for axis in (1, 2)
        )
        body = [[row, *(str(figures.get((table, row, at), "")) for at in columns)] for row in rows]
        yield markdown(table, ["", *columns], body)


def chart(results: list[Outcome]) -> str:
    """A bar for each comparison with a peer, on a log scale, with a tick at its target."""
    ratios = [1.0, *(ratio for it in results for ratio in (it.times_faster(), it.target.goal))]
    low, high = math.log(min(ratios)), math.log(max(ratios))
    left, span, top, step = 190, 400, 62, 26
    bottom = top + step * len(results)
    font = 'font-family="sans-serif" font-size="13" fill="#1f2328"'

    def x(ratio: float) -> float:
        return round(left + span * (math.log(ratio) - low) / (high - low), 1)

    def text(at: float, y: int, words: str, more: str = "") -> str:
        return f'<text x="{at:g}" y="{y}" {more}>{escape(words)}</text>'

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 780 {bottom + 34}" {font}>',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(12, 24, "Times as fast as the best peer", 'font-size="16" font-weight="bold"'),
        text(12, 44, "Log scale. The black tick is the target; an orange bar misses it."),
    ]
    for line in (line for line in (1, 2, 5, 10, 20, 50, 100) if line <= max(ratios)):
        parts.append(f'<path d="M{x(line)} {top - 4}V{bottom}" stroke="#d8dee4"/>')
        parts.append(text(x(line), bottom + 18, f"{line}×", 'text-anchor="middle"'))
    for y, result in zip(range(top, bottom, step), results, strict=True):
        ratio, goal = result.times_faster(), result.target.goal
        colour = "#2f74c0" if ratio >= goal else "#e08a1e"
        parts += [
            text(left - 10, y + 14, result.target.name, 'text-anchor="end"'),
            f'<path d="M{x(1)} {y + 9}H{x(ratio)}" stroke="{colour}" stroke-width="16"/>',
            f'<path d="M{x(goal)} {y - 2}v22" stroke="#1f2328" stroke-width="2"/>',
            text(x(max(ratio, goal)) + 8, y + 14, f"{ratio:.3g}× {result.other}"),
        ]
    return "\n".join([*parts, "</svg>\n"])


def main(figures_file: str, chart_file: str) -> None:
    figures = load(Path(figures_file))
    if results := list(outcomes(figures)):
        head = ["", "Ours", "Against", "Result", "Target", "Met"]
        print(markdown("Targets", head, (result.row() for result in results)))
    print("\n".join(tables(figures)))
    if against_peers := [result for result in results if result.target.kind == "faster"]:
        Path(chart_file).write_text(chart(against_peers))
        print(f"The chart is in {chart_file}", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
