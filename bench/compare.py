#!/usr/bin/env python3
"""Runs the workloads of WORKLOADS.md on each peer and subject, and compares the results."""

import argparse
import json
import math
import os
import platform
import re
import shlex
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "peers"
MIB = 1 << 20
MIN_SIZE, MAX_SIZE = 1 << 10, 1 << 24
EXIT_OUT_OF_MEMORY, EXIT_UNSUPPORTED = 3, 4
BASELINE = "malloc"
OK, UNSUPPORTED = "ok", "unsupported"

# ---- workloads ----


@dataclass(frozen=True)
class Workload:
    """A workload at its default size. Every metric in `scores` is better when lower."""

    name: str
    size: int
    nominal_bytes: Callable[[int], int]
    scores: tuple[str, ...] = ("seconds",)
    extras: tuple[str, ...] = ()
    threads: int = 1


def leaves(size: int) -> int:
    return 1 << (size.bit_length() - 1)


STALL_SCORES, STALL_EXTRAS = ("seconds", "p999_us", "max_us"), ("p50_us", "p99_us")
WORKLOADS = {
    "trees": Workload("trees", 1 << 20, lambda n: 60 * leaves(n)),
    "trees-x2": Workload("trees", 1 << 20, lambda n: 120 * leaves(n), threads=2),
    "gcbench": Workload("gcbench", 1 << 20, lambda n: 112 * leaves(n)),
    "splay": Workload("splay", 100_000, lambda n: 1032 * n, STALL_SCORES, STALL_EXTRAS),
    "window": Workload("window", 200_000, lambda n: 1048 * n, STALL_SCORES, STALL_EXTRAS),
    "cache": Workload("cache", 1 << 17, lambda n: 1056 * n, STALL_SCORES, STALL_EXTRAS),
    "graph": Workload("graph", 500_000, lambda n: 148 * n, STALL_SCORES, STALL_EXTRAS),
    "burst": Workload("burst", 1 << 22, lambda n: 256 * n, ("end_rss_mib",), ("seconds",)),
}
BURST_SURVIVORS = 1 / 20

# Metric, column title, decimals.
COLUMNS = (
    ("seconds", "time s", 2),
    ("cpu_seconds", "CPU s", 2),
    ("peak_rss_mib", "peak RSS MiB", 0),
    ("p50_us", "p50 µs", 1),
    ("p99_us", "p99 µs", 1),
    ("p999_us", "p99.9 µs", 0),
    ("max_us", "max µs", 0),
    ("end_rss_mib", "end RSS MiB", 0),
    ("end_rss_over_live", "end RSS / live", 2),
)


@dataclass
class Outcome:
    """Every run of one program on one case. The first failure ends the series."""

    status: str = OK
    runs: list[dict[str, float]] = field(default_factory=list)
    checksums: list[str] = field(default_factory=list)

    def median(self, metric: str) -> float | None:
        if self.status != OK or metric not in self.runs[0]:
            return None
        return statistics.median(run[metric] for run in self.runs)


@dataclass
class Case:
    """A workload at a chosen size and cap, with each program's outcome."""

    label: str
    size: int
    nominal_mib: float
    heap_mib: int
    outcomes: dict[str, Outcome] = field(default_factory=dict)

    @property
    def workload(self) -> Workload:
        return WORKLOADS[self.label]


# ---- peers ----


class Missing(Exception):
    """A peer's toolchain is not installed."""


@dataclass(frozen=True)
class Program:
    """`command` gives the words that go before the contract's arguments."""

    version: str
    command: Callable[[Case], list[str]]


def tool(name: str, directory: str | None = None) -> str:
    path = shutil.which(name, path=directory)
    if path is None:
        raise Missing(f"{name} not found")
    return path


def output_of(*command: str | Path, cwd: Path | None = None) -> str:
    """Runs a build step, which must succeed."""
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{shlex.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout.strip()


JAVA_FIXED_HEAP = "-Xms{cap}m -XX:+UseTransparentHugePages -XX:+AlwaysPreTouch"
JAVA_SHRINKING_HEAP = "-Xms16m -XX:MinHeapFreeRatio=10 -XX:MaxHeapFreeRatio=10"
FULL_COMPACTION = "-Xmn8m -XX:MarkSweepDeadRatio=0"
SHENANDOAH_GIVE_BACK = "-XX:+UnlockExperimentalVMOptions -XX:ShenandoahUncommitDelay=100"
# Peer name: the flags that select the collector, and those it adds for burst.
JAVA_COLLECTORS = {
    "java-serial": ("-XX:+UseSerialGC", f"{FULL_COMPACTION} -XX:-ShrinkHeapInSteps"),
    "java-parallel": (
        "-XX:+UseParallelGC",
        f"{FULL_COMPACTION} -XX:+UseAdaptiveSizePolicyWithSystemGC",
    ),
    "java-g1": ("-XX:+UseG1GC", "-XX:G1PeriodicGCInterval=1000"),
    "java-zgc": ("-XX:+UseZGC", "-XX:ZUncommitDelay=0 -XX:ZCollectionIntervalMajor=0.5"),
    "java-shenandoah": ("-XX:+UseShenandoahGC", SHENANDOAH_GIVE_BACK),
    "java-shenandoah-gen": (
        "-XX:+UseShenandoahGC -XX:ShenandoahGCMode=generational",
        SHENANDOAH_GIVE_BACK,
    ),
}


def build_java(name: str, cache: Path) -> Program:
    home = os.environ.get("JAVA_HOME")
    java, javac = (tool(program, home and f"{home}/bin") for program in ("java", "javac"))
    version = output_of(java, "--version").splitlines()[0]
    major = re.search(r"\d+", version)
    if major is None or int(major[0]) < 25:
        raise Missing(f"needs JDK 25 or newer, found {version}")
    select, give_back = JAVA_COLLECTORS[name]
    probe = subprocess.run([java, *select.split(), "--version"], capture_output=True, check=False)
    if probe.returncode != 0:
        raise Missing(f"this JDK rejects {select}")
    source, compiled = SOURCES / "java/Bench.java", cache / "java/Bench.class"
    if not compiled.exists() or compiled.stat().st_mtime < source.stat().st_mtime:
        output_of(javac, "--release", "25", "-d", compiled.parent, source)

    def command(case: Case) -> list[str]:
        heap = f"{JAVA_SHRINKING_HEAP} {give_back}" if case.label == "burst" else JAVA_FIXED_HEAP
        flags = f"{select} -Xmx{{cap}}m {heap}".format(cap=case.heap_mib).split()
        flags += ["-XX:+UseCompactObjectHeaders", "-XX:+ExitOnOutOfMemoryError", "-Xlog:disable"]
        return [java, *flags, "-cp", str(compiled.parent), "Bench"]

    return Program(version, command)


def build_go(_name: str, cache: Path) -> Program:
    go, binary = tool("go"), cache / "go-bench"
    output_of(go, "build", "-buildvcs=false", "-o", binary, ".", cwd=SOURCES / "go")
    return Program(output_of(go, "version"), lambda _: [str(binary)])


def build_boehm(_name: str, cache: Path) -> Program:
    gcc, binary = tool("gcc"), cache / "boehm-bench"
    header = subprocess.run(
        [gcc, "-E", "-dM", "-include", "gc.h", "-xc", os.devnull],
        capture_output=True,
        text=True,
        check=False,
    )
    parts = dict(re.findall(r"GC_TMP_VERSION_(\w+) (\d+)", header.stdout))
    if not parts:
        raise Missing("gc.h not found")
    output_of(gcc, "-O2", "-o", binary, SOURCES / "boehm/bench.c", "-lgc", "-pthread")
    library = "libgc {MAJOR}.{MINOR}.{MICRO}".format(**parts)
    return Program(f"{library}, gcc {output_of(gcc, '-dumpfullversion')}", lambda _: [str(binary)])


# Huge pages, and no giving back: the counterpart of the other peers' fixed heaps.
MALLOC_FIXED_HEAP = ["glibc.malloc.hugetlb=1", "glibc.malloc.trim_threshold=0x100000000"]
# Fast bins scatter what a sweep frees, which makes gc-arena up to three times slower.
NO_FAST_BINS = ["glibc.malloc.mxfast=0"]


def build_rust(name: str, cache: Path) -> Program:
    cargo, crate, target = tool("cargo"), SOURCES / "rust", cache / "rust-target"
    output_of(cargo, "build", "--release", "--locked", "--target-dir", target, cwd=crate)
    versions = [output_of(tool("rustc"), "--version", cwd=crate), " ".join(platform.libc_ver())]
    if name == BASELINE:
        binary, tunables = "malloc", []
    else:
        binary, tunables = "arena", NO_FAST_BINS
        versions.insert(0, output_of(cargo, "pkgid", "gc-arena", cwd=crate).split("#")[-1])

    def command(case: Case) -> list[str]:
        chosen = tunables if case.label == "burst" else tunables + MALLOC_FIXED_HEAP
        return ["env", f"GLIBC_TUNABLES={':'.join(chosen)}", str(target / "release" / binary)]

    return Program(", ".join(versions), command)


PEERS: dict[str, Callable[[str, Path], Program]] = {
    **dict.fromkeys(JAVA_COLLECTORS, build_java),
    "go": build_go,
    "boehm": build_boehm,
    "gc-arena": build_rust,
    BASELINE: build_rust,
}

# ---- measuring ----


def measure(command: Sequence[str], case: Case, outcome: Outcome, timeout: float) -> None:
    """Runs the command once and adds the result to `outcome`."""
    expired = threading.Event()
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        child = subprocess.Popen(command, stdout=stdout, stderr=stderr, process_group=0)

        def stop() -> None:
            expired.set()
            os.killpg(child.pid, signal.SIGKILL)

        timer = threading.Timer(timeout, stop)
        timer.start()
        try:
            # Leaves the child unreaped, so that its id stays ours while the timer can fire.
            os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        except KeyboardInterrupt:
            stop()
            raise
        finally:
            timer.cancel()
            timer.join()
        _, wait_status, usage = os.wait4(child.pid, 0)
        code = child.returncode = os.waitstatus_to_exitcode(wait_status)
        stdout.seek(0)
        stderr.seek(0)
        printed, errors = (f.read().decode(errors="replace").strip() for f in (stdout, stderr))

    if expired.is_set():
        outcome.status = f"timed out after {timeout:g} s"
    elif code == EXIT_UNSUPPORTED:
        outcome.status = UNSUPPORTED
    elif code == EXIT_OUT_OF_MEMORY or (code != 0 and "memory allocation of" in errors):
        outcome.status = "out of memory"
    elif code != 0:
        outcome.status = f"failed with status {code}"
        print(errors or printed, file=sys.stderr)
    else:
        try:
            result = json.loads(printed.splitlines()[-1])
            checksum = f"{int(result['checksum'], 16):016x}"
            run = {key: float(result[key]) for key in case.workload.scores + case.workload.extras}
            if not all(0 < value < math.inf for value in run.values()):
                raise ValueError("a metric is not a positive number")
        except (LookupError, TypeError, ValueError) as error:
            outcome.status = f"broke the contract: {error!r}"
            return
        run["cpu_seconds"] = usage.ru_utime + usage.ru_stime
        run["peak_rss_mib"] = usage.ru_maxrss / 1024
        if "end_rss_mib" in run:
            run["end_rss_over_live"] = run["end_rss_mib"] / (case.nominal_mib * BURST_SURVIVORS)
        outcome.runs.append(run)
        outcome.checksums.append(checksum)


def run_round(
    case: Case, programs: dict[str, Program], turn: int, args: argparse.Namespace
) -> None:
    """Runs each program once, starting with a different one each turn."""
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[: args.cpus]))
    arguments = [case.workload.name, "--size", str(case.size), "--seed", str(args.seed)]
    arguments += ["--heap-mib", str(case.heap_mib)]
    if case.workload.threads > 1:
        arguments += ["--threads", str(case.workload.threads)]
    names = list(programs)
    first = turn * len(names) // args.runs
    for name in names[first:] + names[:first]:
        outcome = case.outcomes[name]
        if outcome.status == OK:
            command = ["taskset", "-c", cpus, *programs[name].command(case), *arguments]
            measure(command, case, outcome, args.timeout)
            note = outcome.status
            if note == OK:
                note = f"{outcome.runs[-1]['seconds']:.2f} s"
            print(f"[{turn + 1}/{args.runs}] {case.label} {name}: {note}", file=sys.stderr)

    seen = {name: set(outcome.checksums) for name, outcome in case.outcomes.items()}
    if len(set().union(*seen.values())) > 1:
        lines = (f"  {name}: {', '.join(sums)}" for name, sums in seen.items() if sums)
        sys.exit("\n".join([f"CHECKSUM MISMATCH on {case.label}:", *lines]))


# ---- reporting ----


def print_table(title: str, rows: Sequence[Sequence[str]]) -> None:
    """Prints a Markdown table whose first row is its header."""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    print(f"\n### {title}\n")
    for row in (rows[0], ["-" * width for width in widths], *rows[1:]):
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        print("| " + " | ".join(cells) + " |")


def best(case: Case, metric: str, names: Iterable[str]) -> tuple[float, str] | None:
    medians = ((case.outcomes[name].median(metric), name) for name in names)
    return min(((value, name) for value, name in medians if value is not None), default=None)


def print_case(case: Case) -> None:
    measured = {metric for o in case.outcomes.values() for run in o.runs for metric in run}
    columns = [column for column in COLUMNS if column[0] in measured]
    rows = [["program", *(title for _, title, _ in columns), "time range s, or failure"]]
    for name, outcome in case.outcomes.items():
        if outcome.status == OK:
            times = [run["seconds"] for run in outcome.runs]
            cells = [f"{outcome.median(metric):.{decimals}f}" for metric, _, decimals in columns]
            rows.append([name, *cells, f"{min(times):.2f} to {max(times):.2f}"])
        else:
            rows.append([name, *("-" for _ in columns), outcome.status])
    sizes = f"size {case.size}, nominal live {case.nominal_mib:.0f} MiB, cap {case.heap_mib} MiB"
    print_table(f"{case.label} ({sizes})", rows)


def print_scores(cases: Sequence[Case], peers: Sequence[str], subject: str | None) -> None:
    """Prints the best peer for each score and, given a subject, its ratio to that peer."""
    fields = {"best peer": peers, "best collector": [name for name in peers if name != BASELINE]}
    rows = [["metric", "workload", *fields]]
    for metric, title, decimals in COLUMNS:
        scored = [case for case in cases if metric in case.workload.scores]
        ratios: dict[str, list[float]] = {heading: [] for heading in fields}
        for case in scored:
            row = [title, case.label]
            for heading, names in fields.items():
                winner = best(case, metric, names)
                cell = f"{winner[1]} {winner[0]:.{decimals}f}" if winner else "-"
                if subject and winner:
                    value = case.outcomes[subject].median(metric)
                    if value is None:
                        cell = case.outcomes[subject].status
                    else:
                        ratios[heading].append(value / winner[0])
                        cell = f"{value / winner[0]:.2f} x {cell}"
                row.append(cell)
            rows.append(row)
        if subject and len(scored) > 1:
            means = (
                f"{statistics.geometric_mean(r):.2f} x ({len(r)} of {len(scored)})" if r else "-"
                for r in ratios.values()
            )
            rows.append([title, "geometric mean", *means])
    print_table(f"{subject} against the best (below 1 is ahead)" if subject else "Best", rows)


def print_speed_ups(cases: Sequence[Case], peers: Sequence[str], subject: str) -> None:
    """Prints the subject's mean speed-up over each peer, since a user picks only one of them."""
    timed = [case for case in cases if "seconds" in case.workload.scores]
    rows = [["peer", "geometric mean", "workloads"]]
    for peer in peers:
        pairs = ([c.outcomes[name].median("seconds") for name in (peer, subject)] for c in timed)
        ratios = [theirs / ours for theirs, ours in pairs if theirs and ours]
        if ratios:
            mean = statistics.geometric_mean(ratios)
            rows.append([peer, f"{mean:.2f} x", f"{len(ratios)} of {len(timed)}"])
    print_table(f"{subject}: speed-up over each peer (above 1 is ahead)", rows)


# ---- command line ----


def names_from(known: Iterable[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = list(dict.fromkeys(filter(None, text.split(","))))
        if unknown := [name for name in names if name not in known]:
            raise argparse.ArgumentTypeError(f"{unknown[0]} is not one of {', '.join(known)}")
        return names

    return parse


def subject_from(text: str) -> tuple[str, Program]:
    name, _, command = text.partition("=")
    words = shlex.split(command)
    if not name or not words or name in PEERS:
        raise argparse.ArgumentTypeError("expected NAME=COMMAND, with a name that no peer has")
    return name, Program(command, lambda _: words)


def parse_arguments() -> argparse.Namespace:
    available = len(os.sched_getaffinity(0))
    cache = os.environ.get("GC_BENCH_CACHE") or f"{tempfile.gettempdir()}/gc-bench-{os.getuid()}"
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "--subject",
        type=subject_from,
        action="append",
        default=[],
        metavar="NAME=COMMAND",
        help="a program that obeys the contract (repeatable)",
    )
    add(
        "--peers",
        type=names_from(PEERS),
        default=list(PEERS),
        help=f"comma-separated, from: {', '.join(PEERS)}",
    )
    add(
        "--workloads",
        type=names_from(WORKLOADS),
        default=list(WORKLOADS),
        help=f"comma-separated, from: {', '.join(WORKLOADS)}",
    )
    add("--heap-factor", type=float, default=3, help="cap over nominal live size (default 3)")
    add("--scale", type=float, default=1, help="multiplies every size (default 1)")
    add("--seed", type=int, default=1, help="default 1")
    add("--runs", type=int, default=3, help="default 3")
    add("--cpus", type=int, default=min(2, available), help="cores to run on (default 2)")
    add("--timeout", type=float, default=60, help="seconds allowed per run (default 60)")
    add("--json", type=Path, metavar="FILE", help="also write every run to this file")
    add(
        "--cache",
        type=Path,
        default=cache,
        metavar="DIR",
        help="build folder (default $GC_BENCH_CACHE, or one in the temporary directory)",
    )
    args = parser.parse_args()
    if not all(0 < x < math.inf for x in (args.heap_factor, args.scale, args.runs, args.timeout)):
        parser.error("--heap-factor, --scale, --runs and --timeout must be positive")
    if not 0 <= args.seed < 1 << 64:
        parser.error("--seed must fit in 64 unsigned bits")
    if not 1 <= args.cpus <= available:
        parser.error(f"--cpus must be from 1 to {available}")
    if len(dict(args.subject)) < len(args.subject):
        parser.error("two subjects have the same name")
    return args


def main() -> int:
    args = parse_arguments()
    args.cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    peers: dict[str, Program] = {}
    skipped: dict[str, str] = {}
    for name in args.peers:
        try:
            peers[name] = PEERS[name](name, args.cache.resolve())
        except Missing as reason:
            skipped[name] = f"skipped: {reason}"
            print(f"{name} {skipped[name]}", file=sys.stderr)
    subjects: dict[str, Program] = dict(args.subject)
    programs = peers | subjects

    cases = []
    for label in args.workloads:
        size = min(max(round(WORKLOADS[label].size * args.scale), MIN_SIZE), MAX_SIZE)
        nominal_mib = WORKLOADS[label].nominal_bytes(size) / MIB
        heap_mib = max(16, 2 * math.ceil(nominal_mib * args.heap_factor / 2))
        outcomes = {name: Outcome() for name in programs}
        cases.append(Case(label, size, nominal_mib, heap_mib, outcomes))
    for turn in range(args.runs):
        for case in cases:
            run_round(case, programs, turn, args)

    settings = {key: vars(args)[key] for key in ("heap_factor", "cpus", "runs", "scale", "seed")}
    versions = {name: program.version for name, program in programs.items()} | skipped
    print("## " + ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in settings.items()))
    print_table("Programs", [("program", "version"), *versions.items()])
    for case in cases:
        print_case(case)
    for subject in subjects or [None]:
        print_scores(cases, list(peers), subject)
        if subject:
            print_speed_ups(cases, list(peers), subject)
    if args.json:
        report = {"settings": settings, "versions": versions, "cases": [asdict(c) for c in cases]}
        args.json.write_text(json.dumps(report, indent=1) + "\n")

    statuses = {case.outcomes[name].status for case in cases for name in subjects}
    return 0 if statuses <= {OK, UNSUPPORTED} else 1


if __name__ == "__main__":
    sys.exit(main())
