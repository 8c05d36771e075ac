"""Runs the benchmark. Subjects take turns at each operation, and at going first, so noise hits them alike."""

import os
import platform
import signal
import sys
from argparse import Namespace
from contextlib import suppress
from itertools import count

from benchmarks import containers, starts, tables
from benchmarks.operator_site import OperatorSite, interval_for
from benchmarks.options import parse
from benchmarks.ratios import RATIOS
from benchmarks.results import (
    DESTROY,
    DISTANT,
    DISTANT_LATENCY_MS,
    FIRST_ANSWER,
    FIRST_UP,
    FLOOR,
    IDLE,
    IMPORT,
    LIBRARY,
    OPERATIONS,
    SANDBOX,
    SANDBOX_NO_CLUSTER,
    WRAPPED,
    Case,
    Results,
)
from benchmarks.rounds import Round, rounds
from benchmarks.subjects import Cli, Pulumi, Subject, Tofu
from benchmarks.targets import MISSED, targets
from cpln_sandbox import Sandbox, SandboxError, parts
from cpln_sandbox.containers.support import why_no_containers
from tools import vendor


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Benchmark:
    def __init__(self, options: Namespace) -> None:
        self.options = options
        self.results = Results()
        self.failed = False
        self._turns = count()

    def time_starts(self) -> None:
        starts.import_s()  # This untimed import writes the bytecode.
        for name, runs, seconds in (
            (IMPORT, 5, starts.import_s),
            (SANDBOX_NO_CLUSTER, 3, lambda: starts.sandbox_s("--no-cluster")),
            (SANDBOX, self.options.repeat, starts.sandbox_s),
        ):
            self.results.starts[name] = [seconds() for _ in range(runs)]
            say(f"{name}: {self.results.start(name):.2f} s")
        if reason := why_no_containers():
            say(f"Containers are not measured: {reason}")
        else:
            answer_s, idle = containers.measure()
            self.results.starts |= {FIRST_ANSWER: [answer_s], IDLE: [idle]}
            say(f"{FIRST_ANSWER}: {answer_s:.2f} s; {IDLE}: {idle:.2f}% of a core")

    def time_ratio(self, name: str) -> None:
        self.results.ratios[name] = RATIOS[name].measure()
        say(f"{name}: {self.results.ratios[name]:.2f} {RATIOS[name].unit}")

    def time_round(self, round_: Round) -> None:
        """Times one round in a new sandbox, so that no earlier round's objects are still being pulled."""
        options, cluster = self.options, round_.route == "operator"
        latency_ms = DISTANT_LATENCY_MS if round_.route == DISTANT else options.latency_ms
        binary = options.operator_binary if cluster else None
        with Sandbox(cluster, latency_ms, options.charts, binary, options.provider_binary) as box:
            subjects = self._subjects(box, round_)
            if cluster:
                timed_writes = FIRST_UP in round_.operations or DESTROY in round_.operations
                site = OperatorSite(box, throttled=timed_writes and not options.unthrottled)
                site.install(interval_s := interval_for(round_.size, len(subjects)))
                say(f"The operator pulls {len(subjects)} stacks of {round_.size} every {interval_s} s")
                for subject in subjects:
                    site.give_key(subject.org)
            if FIRST_UP not in round_.operations:
                for subject in subjects:
                    subject.deploy_untimed()
            for operation in self._operations(round_):
                self._take_turns(round_.route, operation, subjects)

    def _subjects(self, box: Sandbox, round_: Round) -> list[Subject]:
        options, size = self.options, round_.size
        route = "api" if round_.route == DISTANT else round_.route
        programs = [LIBRARY, FLOOR, WRAPPED] if options.wrapped else [LIBRARY, FLOOR]
        subjects: list[Subject] = [
            Pulumi(name, box, size, route, checkpoints=not options.skip_checkpoints) for name in programs
        ]
        if route == "api" and round_.with_peers:
            if provider := options.terraform_provider_binary:
                subjects.append(Tofu(box, size, options.tofu or vendor.tofu(), provider))
            if options.cpln:
                subjects.append(Cli(box, size, options.cpln))
        return subjects

    def _operations(self, round_: Round) -> list[str]:
        """The operations of a round, in the order of a stack's life. All but the first and last repeat."""
        repeat = self.options.repeat if round_.size <= self.options.repeat_up_to else 1
        return [
            operation
            for operation in OPERATIONS
            if operation in round_.operations
            for _ in range(1 if operation in (FIRST_UP, DESTROY) else repeat)
        ]

    def _take_turns(self, route: str, operation: str, subjects: list[Subject]) -> None:
        """Times one operation on each subject, in the opposite order to the turn before.

        A failure is shown and the run goes on, but a subject that failed to deploy is dropped from
        `subjects`.
        """
        for subject in subjects[:: -1 if next(self._turns) % 2 else 1]:
            if operation in subject.commands:
                case = Case(route, subject.size, operation, subject.name)
                try:
                    sample = subject.run(operation)
                except SandboxError as error:
                    say(f"FAILED: {' '.join(map(str, case))}: {error}")
                    self.failed = True
                    if operation == FIRST_UP:
                        subjects.remove(subject)
                else:
                    self.results.samples[case].append(sample)
                    say(tables.line(case, sample))


def main() -> int:
    options = parse()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    benchmark = Benchmark(options)
    load = os.getloadavg()[0]
    finished = False
    try:
        with suppress(KeyboardInterrupt):
            say(_parts(options))
            if not options.no_starts:
                benchmark.time_starts()
            for name in options.ratios:
                benchmark.time_ratio(name)
            for round_ in rounds(options):
                for _ in range(options.cycles):
                    benchmark.time_round(round_)
            finished = True
    except SandboxError as error:
        say(str(error))
    judged = targets(benchmark.results)
    print(_conditions(options, load, finished))
    print(f"\n{tables.report(benchmark.results, judged)}")
    return int(benchmark.failed or not finished or any(target.verdict == MISSED for target in judged))


def _parts(options: Namespace) -> str:
    real = parts.summary(cluster=True, operator=options.operator_binary, provider=options.provider_binary)
    if options.terraform_provider_binary:
        return f"{real} OpenTofu runs {options.terraform_provider_binary}."
    return f"{real} To compare with OpenTofu, set {vendor.TERRAFORM_PROVIDER_BINARY}."


def _conditions(options: Namespace, load: float, finished: bool) -> str:
    sentences = [
        f"{os.cpu_count()} cores, load {load:.1f} at the start, Python {platform.python_version()}, "
        f"file backend, {options.latency_ms} ms per API call. Medians, with the range of several runs."
    ]
    if options.skip_checkpoints:
        sentences.append("Pulumi skipped its checkpoints.")
    if options.unthrottled:
        sentences.append("The operator was unthrottled.")
    sentences.append(_parts(options))
    if not finished:
        sentences.append("The run was cut short.")
    return " ".join(sentences)


if __name__ == "__main__":
    sys.exit(main())
