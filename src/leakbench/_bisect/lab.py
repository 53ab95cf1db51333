"""Builds a trial's environment and measures in it."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from leakbench._bisect.ahead import Ahead
from leakbench._bisect.journal import Journal
from leakbench._bisect.trial import Growth, Measurement, Metric, Trial
from leakbench._catalogue.reproduction import Reproduction, Variant
from leakbench._check import Progress, check_growth
from leakbench._conclusion import told_of
from leakbench._environments.bytecode import Bytecode
from leakbench._environments.cache import is_built, provide
from leakbench._environments.dating import dated
from leakbench._environments.environment import Environment
from leakbench._environments.plan import Plan
from leakbench._errors import InstallError, NetworkError
from leakbench._jobs import Options, job_for, limits_for
from leakbench._judge.findings import examine
from leakbench._judge.stopping import USUAL_SECONDS, Length, StoppingRule
from leakbench._judge.trend import Shape, Trend
from leakbench._measure.runs import run_cost
from leakbench._publishing import without_local_paths
from leakbench._selection import plan_for


class Lab:
    def __init__(
        self,
        reproduction: Reproduction,
        variant: Variant,
        options: Options,
        metric: Metric,
        journal: Journal,
        progress: Progress,
    ) -> None:
        self._reproduction, self._variant, self._options = reproduction, variant, options
        self._metric, self._journal, self._progress = metric, journal, progress
        self._ahead, self._bytecode = Ahead(), Bytecode()
        self._warm: set[Path | None] = set()
        self.activity = ""  # what the measurements are for, in words

    def close(self) -> None:
        self._ahead.close()

    def install_ahead(self, trials: Sequence[Trial], now: Sequence[Trial] = ()) -> None:
        """Those needed `now` are left to finish, if they were started ahead."""
        self._ahead.install(list(map(self._plan, trials)), list(map(self._plan, now)))

    def growth(self, trial: Trial, length: Length | None) -> Measurement:
        return self._measure(trial, length, lambda env: self._growth(trial, length, env))

    def cost(self, trial: Trial, length: Length, loop: int | None) -> Measurement:
        return self._measure(trial, (length, loop), lambda env: self._cost(length, loop, env))

    def _plan(self, trial: Trial) -> Plan:
        arguments = trial.requirements, trial.python, trial.held, trial.day
        return replace(dated(plan_for(self._reproduction, *arguments)), label=trial.label)

    def _measure(
        self, trial: Trial, how: object, run: Callable[[Environment], Measurement]
    ) -> Measurement:
        def measure() -> Measurement:
            plan = self._plan(trial)
            try:
                self._show(trial, "measuring" if is_built(plan) else "installing")
                with provide(plan, lambda _: None) as env, self._bytecode.shared_with(env):
                    self._show(trial, "measuring")
                    found = replace(run(env), pins=env.pins, cutoff=env.cutoff, notes=env.notes)
            except NetworkError:
                raise
            except InstallError as error:
                found = Measurement("skipped", str(error))
            return replace(found, reason=without_local_paths(found.reason), python=plan.pythons[0])

        return self._journal.recall((trial, how), measure)

    def _show(self, trial: Trial, state: str) -> None:
        self._progress.show(f"{trial.label}: {state} ({self.activity})")

    def _growth(self, trial: Trial, length: Length | None, environment: Environment) -> Measurement:
        usual = self._reproduction.seconds or USUAL_SECONDS
        rule = length or StoppingRule(self._options.budget, usual)
        progress = Progress(show=lambda state: self._show(trial, state))
        _, run, result = check_growth(
            self._reproduction, self._variant, self._options, environment, rule, progress
        )
        if length and length.may_hurry and run.ending and run.ending.exhausted:
            # The steps that it hurried past were all that it had.
            return self._growth(trial, replace(length, may_hurry=False), environment)
        growth = {name: _growth(trend) for name, trend in examine(run.series).deciding.items()}
        if result.signal and result.signal not in growth:  # it ran away, or cannot decide a leak
            assert result.per_step is not None and result.detection_limit is not None
            is_leak = result.verdict == "leak"
            numbers = result.per_step, result.detection_limit
            growth[result.signal] = Growth("steady" if is_leak else "flat", *numbers)
        loop = run.loop.line if run.loop else None
        return Measurement(
            result.verdict, result.reason, result.steps, run.seconds, result.signal, growth, loop
        )

    def _cost(self, length: Length, loop: int | None, environment: Environment) -> Measurement:
        job = replace(
            job_for(self._reproduction, self._variant, self._options, environment), loop=loop
        )
        limits = limits_for(self._reproduction, self._options)
        if environment.prefix not in self._warm:  # a first import compiles, and that takes memory
            run_cost(job, limits, 1, length.seconds)
            self._warm.add(environment.prefix)
        with self._ahead.paused():
            run = run_cost(job, limits, length.steps, length.seconds)
        ending = run.ending if run.ending and run.ending.kind != "finished" else None
        if not run.timings or (ending and not ending.exhausted):
            if ending and ending.kind == "memory" and self._metric == "peak":
                return Measurement(
                    None, ending.message, 0, peak_bytes=limits.memory, is_cut_short=True
                )
            return Measurement("error", told_of(ending) if ending else "it ran no step")
        is_late = run.ending is None and run.steps < length.steps
        return Measurement(
            None,
            told_of(ending) if ending else f"time ran out after {run.steps:,} steps" * is_late,
            run.steps,
            peak_bytes=run.peak_bytes,
            seconds_per_step=statistics.median(run.timings),
            is_cut_short=bool(ending) or is_late,
        )


def _growth(trend: Trend) -> Growth:
    numbers = trend.per_step, trend.detection_limit
    if trend.shape is Shape.STEADY:
        return Growth("steady", *numbers)
    return Growth("rising" if trend.shape is Shape.RISING else "flat", *numbers)
