"""Checks a boundary with everything but the package held equal."""

from leakbench._bisect.bench import Bench
from leakbench._bisect.culprit import Mixer, find_culprit
from leakbench._bisect.outcome import Control
from leakbench._bisect.pins import PYTHON, as_pins, differences, later_day, versions_of
from leakbench._bisect.trial import Trial


def transplants(bench: Bench, package: str, before: Trial, after: Trial) -> dict[Trial, Trial]:
    """For each side, the other's release among its own Python and dependencies.

    Empty where those are the same. The unaffected release comes first, since it is judged sooner.
    """
    runs = {trial: bench.gauge.runs(trial)[0] for trial in (before, after)}
    versions = {trial: versions_of(run) for trial, run in runs.items()}
    if not differences(versions[before], versions[after], but=package):
        return {}
    affected, unaffected = (before, after) if bench.gauge.side(before) else (after, before)
    return {
        host: Trial(
            f"{guest.label}, with the rest as for {host.label}",
            guest.requirements,
            versions[host][PYTHON],
            as_pins({name: version for name, version in versions[host].items() if name != package}),
            later_day(*runs.values()),
        )
        for host, guest in ((affected, unaffected), (unaffected, affected))
    }


def hold_equal(bench: Bench, package: str, before: Trial, after: Trial) -> Control:
    gauge = bench.gauge

    def differing(one: Trial, other: Trial) -> dict[str, tuple[str, str]]:
        first, second = (versions_of(gauge.runs(trial)[0]) for trial in (one, other))
        return differences(first, second, but=package)

    if not (found := differing(before, after)):
        return Control("same", "Python and all else that both sides have are the same")
    bench.lab.activity = "holding the rest equal"
    obstacles, unchanged = [], []
    for host, transplant in transplants(bench, package, before, after).items():
        gauge.look(transplant)
        holds = gauge.side(transplant) is not None and gauge.confirm(host, transplant)
        bench.tell(transplant, "held equal")
        if gauge.side(transplant) is None:
            obstacles.append(f"{transplant.label}: {gauge.summary(transplant)}")
        elif left := differing(host, transplant):
            obstacles.append(f"{', '.join(left)} cannot be held, as conda-forge's build brings it")
        elif holds:
            return Control("holds", f"{transplant.label}: {gauge.summary(transplant)}", found)
        elif gauge.side(transplant) == gauge.side(host):
            unchanged.append((before if host == after else after, transplant))
        else:
            obstacles.append(f"{transplant.label}: the step did not stand clear of the noise")
    if not unchanged:
        return Control("not_possible", obstacles[0], found)
    guest, transplant = unchanged[0]
    suspects = find_culprit(bench, Mixer(bench, guest, transplant)).suspects
    return Control("gone", f"{transplant.label}: {gauge.summary(transplant)}", found, suspects)
