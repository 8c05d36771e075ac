"""The benchmark's arithmetic and tables, on made-up figures. Nothing here is timed."""

import subprocess
import sys

import pytest

from benchmarks import tables
from benchmarks.measuring import measure
from benchmarks.operator_site import interval_for
from benchmarks.options import parse
from benchmarks.programs import bodies
from benchmarks.results import Case, Results, Sample
from benchmarks.rounds import Round, rounds
from benchmarks.subjects import PROGRAMS
from benchmarks.targets import targets
from cpln_components.routes.operator.health import advised_interval_s
from cpln_sandbox import SandboxError
from cpln_sandbox.parts import PROVIDER_BINARY
from support import mocked


@pytest.fixture(autouse=True)
def no_real_provider(monkeypatch):
    monkeypatch.delenv(PROVIDER_BINARY, raising=False)


def results_of(*rows):
    results = Results()
    for *case, sample in rows:
        results.samples[Case(*case)].append(sample if isinstance(sample, Sample) else Sample(sample))
    return results


def judged(results, what):
    (target,) = [target for target in targets(results) if what in target.what]
    return target.value, target.verdict


@pytest.mark.parametrize(
    ("route", "size", "operation", "other", "ours", "verdict"),
    [
        ("api", 100, "preview", "floor", 125, "met"),
        ("api", 100, "destroy", "floor", 151, "missed"),
        ("distant-api", 100, "destroy", "opentofu", 100, "met"),
        ("operator", 1000, "preview", "floor", 150, "met"),
        ("operator", 100, "unchanged-up", "floor", 136, "missed"),
        ("api", 100, "unchanged-up", "opentofu", 55, "met"),
        ("api", 100, "unchanged-up", "opentofu", 56, "missed"),
        ("api", 100, "new-image", "floor", 131, "missed"),
        ("api", 100, "first-up", "opentofu", 75, "met"),
        ("api", 100, "first-up", "opentofu", 76, "missed"),
    ],
)
def test_a_time_is_judged_as_a_ratio_of_medians(route, size, operation, other, ours, verdict):
    case = route, size, operation
    results = results_of(*[(*case, "library", time) for time in (1, ours, 900)], (*case, other, 100))
    what = f"{operation}, {route} route, {size:,} workloads, against {other}"
    assert judged(results, what) == (ours / 100, verdict)


def test_a_plain_run_measures_each_target_against_the_floor():
    cases = [
        (each.route, each.size, operation) for each in rounds(parse([])) for operation in each.operations
    ]
    results = results_of(*[(*case, subject, 1) for case in cases for subject in ("library", "floor")])
    assert {target.verdict for target in targets(results) if "against floor" in target.what} == {"met"}


def test_sizes_and_operations_are_combined_as_asked():
    asked = parse(["--routes", "api", "--sizes", "5", "2", "--operations", "preview"])
    assert rounds(asked) == [Round("api", 2, ("preview",)), Round("api", 5, ("preview",))]
    assert rounds(parse(["--routes"])) == []


def test_another_comparison_is_judged_by_its_ratio():
    assert judged(Results(ratios={"convert": 3.5}), "`convert --to python`") == (3.5, "missed")


def test_nothing_is_met_without_its_figures():
    results = results_of(("api", 100, "preview", "library", 1), ("api", 10, "preview", "floor", 9))
    assert {target.verdict for target in targets(results)} == {"not measured"}


@pytest.mark.parametrize(("worst", "verdict"), [(21, "met"), (22, "missed")])
def test_a_refresh_may_make_one_call_a_page(worst, verdict):
    runs = [("api", 1000, "refresh", "library", Sample(1, calls=calls)) for calls in (3, 3, worst)]
    assert judged(results_of(*runs), "refresh, api route, 1,000 workloads: one call") == (worst, verdict)


def test_an_unchanged_up_may_name_no_object():
    results = results_of(("operator", 10, "unchanged-up", "library", Sample(1, calls=2, object_calls=1)))
    assert judged(results, "operator route: calls to its own") == (1, "missed")


@pytest.mark.parametrize(
    ("small", "outcome"), [(8, (12, "missed")), (9, (8, "met")), (5, (None, "not measured"))]
)
def test_own_time_is_what_lies_above_the_floor(small, outcome):
    times = [(100, "library", small), (100, "floor", 6), (1000, "library", 44), (1000, "floor", 20)]
    results = results_of(*[("api", size, "preview", subject, time) for size, subject, time in times])
    assert judged(results, "preview, api route, 100 to 1,000 workloads: time above") == outcome


def test_memory_is_the_peak_of_any_operation():
    results = results_of(
        ("api", 100, "preview", "library", Sample(1, program_mib=100)),
        ("api", 1000, "preview", "library", Sample(1, program_mib=200)),
        ("api", 1000, "first-up", "library", Sample(1, program_mib=300)),
        ("api", 1000, "first-up", "floor", Sample(1, program_mib=900)),
    )
    assert judged(results, "memory, api route, 100 to") == (3, "met")
    assert judged(results, "memory, api route, 1,000") == (300, "missed")


def test_the_tables_show_medians_ranges_and_gaps():
    results = results_of(
        *[("api", 100, "preview", "library", Sample(time, 400, 90, 2.5, 204)) for time in (6, 9, 7)],
        ("api", 100, "preview", "floor", 5),
        ("api", 100, "first-up", "cpln", Sample(4, 80, calls=202)),
    )
    results.starts["import"] = [0.2, 0.9, 0.25]
    lines = tables.report(results, targets(results)).splitlines()
    assert lines[4:6] == [
        "| 100 | first-up |  |  | 4.0 |  |",
        "| 100 | preview | 7.0 (6.0 to 9.0) | 5.0 |  | 1.40 |",
    ]
    assert "| 100 | preview | library | 204 | 2.5 | 90 | 400 | 0 | 0 |" in lines
    assert "| preview, api route, 100 workloads, against floor | 1.40 x | at most 1.25 x | missed |" in lines
    assert any(line.endswith("| 0.25 s | at most 0.3 s | met |") for line in lines)
    assert "## The operator route" not in lines


def test_the_floors_declare_the_librarys_objects(monkeypatch):
    for name, value in {"BENCH_ROUTE": "api", "BENCH_WORKLOADS": "2", "CPLN_ORG": "acme"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("BENCH_LAST_TAG", "2")
    monkeypatch.setitem(sys.modules, "bodies", bodies)
    resources = mocked.run((PROGRAMS / "library/__main__.py").read_text(), prelude="")
    assert resources.child("Gvc", "shop").object == bodies.GVC
    assert resources.child("Workload", "shop/app-1").object == bodies.workload(1)
    assert [bodies.image(0), bodies.image(1)] == ["shop/api:1.4", "shop/api:2"]


def test_the_operator_carries_one_stacks_load():
    assert interval_for(100, stacks=1) == 30
    assert interval_for(1000, stacks=2) == 2 * advised_interval_s(1000)


def test_a_failed_command_gives_no_time():
    command = [sys.executable, "-c", "print('refused'); exit(3)"]
    with pytest.raises(SandboxError, match="exited with 3:\nrefused"):
        measure(lambda: subprocess.Popen(command, stdout=subprocess.PIPE, text=True))


@pytest.mark.parametrize("arguments", [["--sizes", "0"], ["--tofu", sys.executable], ["--cpln", "nowhere"]])
def test_a_wrong_call_is_refused(arguments):
    with pytest.raises(SystemExit, match="2"):
        parse(arguments)
