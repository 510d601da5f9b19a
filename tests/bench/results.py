"""The rounds of one scenario, and their medians as text."""

import statistics
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from contenders import Contender
from measures import CPU, MEDIAN, RATE, Figure, Figures
from scenarios import Quantity, Scenario, Target, figure, ratio

COMPARED = (CPU, RATE, MEDIAN)


@dataclass
class Result:
    scenario: Scenario
    dialect: str
    mode: str
    rounds: list[dict[str, Figures]] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return f"{self.scenario.name}, {self.dialect}, {self.mode}"

    def measured(self) -> list[Contender]:
        return [one for one in self.scenario.contenders if any(one.name in run for run in self.rounds)]

    def median(self, quantity: Quantity) -> float | None:
        """Taken within each round first, so that a ratio compares runs that were close in time."""
        values = []
        for run in self.rounds:
            with suppress(KeyError, ZeroDivisionError):
                values.append(quantity.of(run))
        return statistics.median(values) if values else None

    def cell(self, contender: Contender, what: Figure) -> str:
        value = self.median(figure(contender, what))
        if value is None:
            return ""
        reference = self.scenario.reference
        times = self.median(ratio(contender, what, reference)) if reference and what in COMPARED else None
        return f"{value:{what.form}}" + ("" if times is None else f" ({times:.2f})")

    def text(self) -> str:
        reference = self.scenario.reference
        lines = [f"{self.title}: {self.scenario.about}"]
        if len(self.rounds) > 1:
            lines.append(f"  medians of {len(self.rounds)} rounds")
        if reference is not None and reference in self.measured():
            lines.append(f"  in brackets: the ratio to {reference.name} in the same round")
        fullest_first = sorted((figures for run in self.rounds for figures in run.values()), key=len, reverse=True)
        columns = list(dict.fromkeys(what for figures in fullest_first for what in figures))
        rows = [[one.name, *(self.cell(one, what) for what in columns)] for one in self.measured()]
        if rows:
            lines += _aligned([["", *(what.heading for what in columns)], *rows])
        lines += [f"  FAILED  {name}: {reason}" for name, reason in self.failures.items()]
        lines += filter(None, map(self._verdict, self.scenario.targets))
        return "\n".join(lines) + "\n"

    def _verdict(self, target: Target) -> str | None:
        quantity = target.quantity
        value = self.median(quantity)
        if value is None or self.dialect not in target.dialects:
            return None
        met, bound = (value <= target.bound, "at most") if target.most else (value >= target.bound, "at least")
        verdict = "met" if met else "MISSED"
        return f"  {verdict:<7} {quantity.text}: {value:{quantity.form}}, target {bound} {target.bound:{quantity.form}}"


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  " + "   ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows]
