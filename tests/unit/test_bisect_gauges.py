"""The gauges and the walk, on made-up measurements."""

import random
from collections import Counter

import pytest

from leakbench._bisect.leaks import LeakGauge
from leakbench._bisect.levels import LevelGauge
from leakbench._bisect.search import Terrain
from leakbench._bisect.trial import Growth, Measurement, Trial
from leakbench._bisect.walk import Watcher, walk

MIB = 2**20
FAILS = Measurement("error", "it failed")


def run(steps, **rates):
    """A growth run in which the named signals grow steadily; the first decides."""
    growth = {"heap": Growth("flat", 0, 80_000 / steps), "threads": Growth("flat", 0, 5 / steps)}
    growth |= {name: Growth("steady", rate, 80_000 / steps) for name, rate in rates.items()}
    signal = next(iter(rates), "heap")
    return Measurement("leak" if rates else "clean", "", steps, 1.0, signal, growth)


def walked(size, gauge, starts=None, **options):
    line = [Trial(str(place), (str(place),)) for place in range(size)]
    return walk(line, Terrain(size, starts or (0, size - 1)), gauge, Watcher(), **options)


@pytest.fixture(params=["one at a time", "side by side", "every other run refused"])
def leaks(request):
    def search(measure, size=20, **options):
        """`measure` takes a place and a number of steps."""
        whole = Counter()

        def counted(trial, length):
            whole[int(trial.label)] += length is None
            return measure(int(trial.label), length.steps if length else 20_000)

        def together(orders):
            done = orders if request.param == "side by side" else orders[::2]
            return [(order, counted(*order)) for order in done]

        is_alone = request.param == "one at a time"
        gauge = LeakGauge(counted, None if is_alone else together, may_glance=True)
        return walked(size, gauge, **options), gauge, whole

    return search


def levels(metric, value, size=20):
    def cost(trial, length, loop):
        found = value(int(trial.label))
        return Measurement(None, steps=length.steps, peak_bytes=int(found), seconds_per_step=found)

    return walked(size, LevelGauge(metric, lambda *_: run(100), cost, None, 1))


def test_glances_place_releases_and_whole_runs_confirm(leaks):
    found, _, whole = leaks(lambda p, n: run(n, heap=5000) if p >= 7 else run(n))
    assert (found.confirmed, found.doubt) == ([(6, 7)], None)
    assert set(+whole) == {0, 6, 7, 19}


@pytest.mark.parametrize("affected", [range(7, 20), range(3), range(10, 11), range(4, 15)])
@pytest.mark.parametrize("rate", [20, 5000])
def test_side_by_side_makes_the_same_runs_and_confirms_in_one_batch(affected, rate):
    def search(in_batches):
        made, batches = Counter(), []

        def measure(trial, length):
            made[trial.label, length is None] += 1
            steps = length.steps if length else 20_000
            return run(steps, heap=rate) if int(trial.label) in affected else run(steps)

        def together(orders):
            batches.append({int(trial.label) for trial, _ in orders})
            return [(order, measure(*order)) for order in orders]

        gauge = LeakGauge(measure, together if in_batches else None, may_glance=True)
        return walked(20, gauge), made, batches

    found, made, batches = search(in_batches=True)
    assert (found, made) == search(in_batches=False)[:2]
    assert batches == [{0, 19}, {place for pair in found.confirmed for place in pair}]


def test_a_small_leak_in_every_release_does_not_hide_a_large_one(leaks):
    found, gauge, _ = leaks(lambda p, n: run(n, heap=70_000 if 5 <= p < 12 else 100))
    assert found.confirmed == [(4, 5), (11, 12)]
    assert "was not followed" in gauge.remarks()[0]


def test_threads_are_followed_past_a_later_growth_of_the_heap(leaks):
    def measure(place, steps):
        if place < 7:
            return run(steps, threads=1, heap=9000)
        return run(steps, heap=3000) if place > 12 else run(steps)

    found, gauge, _ = leaks(measure)
    assert (found.confirmed, gauge.signal) == ([(6, 7)], "threads")


def test_a_leak_of_threads_in_every_release_does_not_hide_one_of_the_heap(leaks):
    found, gauge, _ = leaks(lambda p, n: run(n, threads=1, heap=10**6 if p > 3 else 900))
    assert (found.confirmed, gauge.signal) == ([(3, 4)], "heap")


def test_the_leak_of_the_release_in_use_is_the_one_followed(leaks):
    def measure(place, steps):
        return run(steps, heap=2000 if place < 15 else 10**6) if place > 5 else run(steps)

    assert leaks(measure, starts=(10, 19), is_anchored=True)[0].confirmed == [(5, 6)]


def test_rates_that_differ_a_little_are_one_leak(leaks):
    found, _, _ = leaks(lambda p, n: run(n, heap=600 if p < 9 else 1100))
    assert found.confirmed == [] and all(found.sides.values())


@pytest.mark.parametrize("change", [3, 9, 16])
def test_a_cache_that_fools_a_glance(leaks, change):
    found, _, _ = leaks(lambda p, n: run(n, heap=5000) if p >= change or n < 5000 else run(n))
    assert found.confirmed == [(change - 1, change)]


@pytest.mark.parametrize("change", [3, 9, 16])
def test_a_late_leak_that_a_glance_misses(leaks, change):
    found, _, _ = leaks(lambda p, n: run(n, heap=5000) if p >= change and n > 5000 else run(n))
    assert found.confirmed == [(change - 1, change)]


def test_a_run_too_short_for_the_leak_is_made_longer(leaks):
    def measure(place, steps):
        is_usual = steps == 20_000
        return run(30_000, heap=30) if place >= 7 else run(100 if is_usual else steps)

    found, gauge, _ = leaks(measure)
    assert found.confirmed == [(6, 7)]
    assert gauge.runs(Trial("6", ("6",)))[0].steps == 30_000


def test_failing_and_inconclusive_releases_leave_a_range(leaks):
    rising = Measurement("inconclusive", "", 900, 1, "heap", {"heap": Growth("rising", 4000, 90)})
    odd = {7: FAILS, 8: rising}
    found, _, _ = leaks(lambda p, n: odd.get(p) or (run(n, heap=5000) if p > 8 else run(n)))
    assert found.confirmed == [(6, 9)]


def test_one_false_verdict_names_no_release(leaks):
    seen = Counter()

    def measure(place, steps):
        seen[place] += 1
        return run(steps, heap=5000) if (place, seen[place]) == (10, 1) else run(steps)

    assert leaks(measure)[0].confirmed == []


def test_a_script_that_leaks_at_random_is_found_out(leaks):
    """Ten coins can all fall right, once in about 400 searches."""
    named = 0
    for seed in range(300):
        coin = random.Random(seed)
        found, _, _ = leaks(lambda _, n, c=coin: run(n, heap=5000) if c.random() < 0.5 else run(n))
        named += bool(found.confirmed)
    assert named <= 2


NOISES = {
    "none": lambda _: 1,
    "even": lambda r: r.lognormvariate(0, 0.08),
    "spikes": lambda r: r.lognormvariate(0, 0.02) * (2 if r.random() < 0.1 else 1),
    "wild": lambda r: r.lognormvariate(0, 0.5),
    "two modes": lambda r: r.choice([1, 1.6]),
}


@pytest.mark.parametrize("metric", ["peak", "time"])
@pytest.mark.parametrize("noise", NOISES)
def test_noise_names_no_release(metric, noise):
    for seed in range(100):
        source = random.Random(seed)
        assert levels(metric, lambda _, r=source: 500 * MIB * NOISES[noise](r)).confirmed == []


@pytest.mark.parametrize("metric", ["peak", "time"])
@pytest.mark.parametrize("noise", ["none", "even", "spikes"])
def test_a_step_is_found_through_noise(metric, noise):
    found = 0
    for seed in range(40):
        source, change = random.Random(seed), 1 + seed % 19

        def value(place, source=source, change=change):
            return 500 * MIB * (1 + (place >= change)) * NOISES[noise](source)

        confirmed = levels(metric, value).confirmed
        assert confirmed in ([], [(change - 1, change)])
        found += bool(confirmed)
    assert found >= 37


def test_a_small_step_between_the_ends_does_not_hide_a_large_one_inside():
    found = levels("peak", lambda p: MIB * (1600 if p == 6 else 20 if p > 2 else 8), size=10)
    assert found.confirmed == [(5, 6), (6, 7)]


def test_a_peak_that_falls_to_nothing_is_bisected_without_looking_further():
    found = levels("peak", lambda p: 10 * MIB if p < 9 else MIB / 8, size=16)
    assert found.confirmed == [(8, 9)] and len(found.sides) <= 8


def test_a_gradual_slowdown_names_no_release():
    found = levels("time", lambda place: 1.05**place)
    assert found.confirmed == [] and "by degrees" in found.doubt
