"""Judges verdicts against true errors, and sums them up."""

from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import bdtrc

from verdicts.errors import NEGLIGIBLE
from verdicts.program import FAILED, Finding

NEEDLESS_ALLOWED = 0.03
POOR_ESTIMATES_ALLOWED = 0.05
# How often a `check` that just meets a target may be said to miss it.
FALSE_ALARMS = 0.01


@dataclass(frozen=True)
class Skipped:
    seed: int
    family: str
    skipped: str


@dataclass(frozen=True)
class Scored:
    seed: int
    family: str
    model: str
    method: str
    dt: float
    steps: int
    tolerance: float
    true_error: float
    finding: Finding

    @property
    def false_trusted(self) -> bool:
        return self.finding.verdict == "trusted" and self.true_error > self.tolerance

    @property
    def accurate(self) -> bool:
        return self.true_error <= self.tolerance / 2

    @property
    def deserves_trust(self) -> bool:
        """`unstable` is about stability, which a small error does not disprove."""
        return self.accurate and self.finding.verdict != "unstable"

    @property
    def needless_distrust(self) -> bool:
        return self.deserves_trust and self.finding.verdict != "trusted"

    @property
    def estimable(self) -> bool:
        return NEGLIGIBLE <= self.true_error <= 0.3

    @property
    def poor_estimate(self) -> bool:
        estimate = self.finding.estimate
        return (
            self.estimable and estimate is not None and not 0.5 <= estimate / self.true_error <= 2
        )

    def faults(self) -> list[str]:
        found = {
            "FALSE TRUSTED": self.false_trusted,
            "NO VERDICT": self.finding.verdict == FAILED,
            "needless distrust": self.needless_distrust,
            "poor estimate": self.poor_estimate,
        }
        return [fault for fault, holds in found.items() if holds]


Outcome = Scored | Skipped


@dataclass(frozen=True)
class Share:
    count: int
    of: int

    def __str__(self) -> str:
        return f"{self.count}/{self.of} ({self.count / self.of:.1%})" if self.of else "-"

    def rest(self) -> "Share":
        return Share(self.of - self.count, self.of)

    def surely_over(self, allowed: float) -> bool:
        """A one-sided binomial test."""
        return self.count > 0 and bool(bdtrc(self.count - 1, self.of, allowed) < FALSE_ALARMS)


@dataclass(frozen=True)
class Tally:
    models: int
    false_trusted: int
    needless_distrust: Share
    accurate_but_unstable: int
    poor_estimates: Share
    no_estimate: int
    no_verdict: int
    skipped: int

    def misses(self) -> list[str]:
        found = {
            "a false `trusted`": self.false_trusted > 0,
            "a check with no verdict": self.no_verdict > 0,
            "too much needless distrust": self.needless_distrust.surely_over(NEEDLESS_ALLOWED),
            "too many poor estimates": self.poor_estimates.surely_over(POOR_ESTIMATES_ALLOWED),
            # Otherwise a command that runs nothing would pass.
            "most cases were skipped": 2 * self.skipped > self.models,
        }
        return [miss for miss, holds in found.items() if holds]


def tally(outcomes: Sequence[Outcome]) -> Tally:
    cases = [case for case in outcomes if isinstance(case, Scored)]
    deserving = [case for case in cases if case.deserves_trust]
    estimable = [case for case in cases if case.estimable]
    estimated = [case for case in estimable if case.finding.estimate is not None]
    return Tally(
        models=len(outcomes),
        false_trusted=sum(case.false_trusted for case in cases),
        needless_distrust=Share(sum(case.needless_distrust for case in deserving), len(deserving)),
        accurate_but_unstable=sum(case.accurate for case in cases) - len(deserving),
        poor_estimates=Share(sum(case.poor_estimate for case in estimated), len(estimated)),
        no_estimate=len(estimable) - len(estimated),
        no_verdict=sum(case.finding.verdict == FAILED for case in cases),
        skipped=len(outcomes) - len(cases),
    )
