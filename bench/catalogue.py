"""The benchmarks that all.py runs, with the figures that each prints and their goals."""

from dataclasses import dataclass, field

NUMBER = r"([\d.]+)"
RATIO = rf"{NUMBER} (\(95% from [\d.]+ to [\d.]+\))"


@dataclass
class Figure:
    name: str
    pattern: str  # its first group is the number
    most: float | None = None
    aim: float | None = None
    least: float | None = None
    peer: str = ""  # it is printed only beside this one


@dataclass
class Benchmark:
    name: str
    command: str
    short: str  # further arguments
    figures: list[Figure] = field(default_factory=list)
    peer: str = ""
    very_long: bool = False


def ratio(most: float, aim: float | None = None) -> Figure:
    return Figure("CPU ratio", f"^ratio {RATIO}", most, aim)


def burst(most_seconds: float | None, most_cpu_seconds: float | None) -> list[Figure]:
    delay, cpu = f": median delay {NUMBER}", f": median .* CPU {NUMBER}"
    return [
        Figure("delay, s", f"^jobtrail{delay}", most_seconds),
        Figure("CPU, s", f"^jobtrail{cpu}", most_cpu_seconds),
        Figure("sarchive's delay, s", f"^sarchive{delay}", peer="sarchive"),
        Figure("sarchive's CPU, s", f"^sarchive{cpu}", peer="sarchive"),
        Figure("jobs that sarchive lost", f"^sarchive: median .* {NUMBER} lost", peer="sarchive"),
    ]


XALT = Figure("XALT's CPU ratio", f"^XALT: ratio {RATIO}", peer="xalt")
PRELOAD = [Figure(f"CPU ratio, {kind}", f"^{kind}: ratio {NUMBER}") for kind in ("idle", "recorded")]
FEW_RUNS = "--jobs 1 --count 2000 --pairs 40"
FEW_HEAVY_RUNS = "--jobs 1 --count 20 --pairs 20"

BENCHMARKS = [
    Benchmark("compute", "compute_cost.py", "--jobs 1 --count 100 --pairs 40", [ratio(1.005)]),
    Benchmark("true-process-hooks", "exec_cost.py --no-software", FEW_RUNS, [ratio(1.05, 1.02)]),
    Benchmark("true", "exec_cost.py", FEW_RUNS, [ratio(1.08, 1.05), XALT], "xalt"),
    Benchmark(
        "numpy",
        "exec_cost.py --count 40 --slice 1 --pairs 300 -- /usr/bin/python3 -c 'import numpy'",
        FEW_HEAVY_RUNS,
        [ratio(1.03, 1.01), XALT],
        "xalt",
    ),
    Benchmark("link", "link_cost.py --only agent", FEW_HEAVY_RUNS, [ratio(1.05), XALT], "xalt"),
    Benchmark(
        "wrapper",
        "link_cost.py --only wrapper --slice 10 --pairs 41",
        "--pairs 5",
        [Figure("CPU ratio", f"^wrapper: ratio {RATIO}", 1.3)],
    ),
    Benchmark(
        "grep",
        "grep_cost.py",
        "--seconds 4 --files 2000",
        [
            Figure("CPU ratio", f"^default: ratio {NUMBER}", 1.05),
            Figure("time with exact files, %", f"^default: .* files exact {NUMBER}"),
            Figure("CPU ratio with no budget", f"^no budget: ratio {NUMBER}"),
        ],
    ),
    Benchmark("preload-true", "preload_cost.py true --rounds 7", "--rounds 2", PRELOAD),
    Benchmark("preload-numpy", "preload_cost.py numpy --rounds 9", "--rounds 2", PRELOAD),
    Benchmark(
        "watching",
        "watching.py --seconds 125 --one-task",
        "--seconds 6",
        [Figure("% of a core", f"{NUMBER}% of a core", 0.1), Figure("memory, MB", f"most {NUMBER} MB", 25)],
    ),
    Benchmark(
        "million",
        "million.py",
        "--count 10000",
        [
            Figure("processes lost", f"{NUMBER} lost", 0),
            Figure("MB after a tenth", f"each tenth: {NUMBER}"),
            Figure("MB at the end", f"each tenth: .* {NUMBER}$"),
        ],
    ),
    Benchmark("burst", "burst.py --rounds 3", "--jobs 1000 --rounds 1", burst(1, 1.5), "sarchive"),
    Benchmark(
        "large-burst", "burst.py --jobs 100000 --rounds 1", "--jobs 5000", burst(None, None), "sarchive"
    ),
    Benchmark(
        "load",
        "load.py --capture-seconds 770",
        "--nodes 200 --seconds 10 --capture-seconds 96",
        [
            Figure("CPU ms a second", f"simulated second: {NUMBER}", 1000),
            Figure("more, with all merging", f"and {NUMBER} ms more"),
            Figure("memory, MB", f"^peak memory: {NUMBER}", 1000),
        ],
    ),
    Benchmark(
        "databases",
        "peers.py --nodes 8 --seconds 10800 --life 10800 --speed 600 --capture-seconds 770",
        "--seconds 1200 --life 1200 --capture-seconds 96",
        [
            Figure("share of InfluxDB's CPU", f"takes {NUMBER} of InfluxDB", 0.33),
            Figure("share of InfluxDB's disk", f"InfluxDB's CPU time and {NUMBER}", 0.5),
            Figure("share of VictoriaMetrics' CPU", f"takes {NUMBER} of Victoria"),
            Figure("share of VictoriaMetrics' disk", f"Metrics's CPU time and {NUMBER}"),
        ],
    ),
    Benchmark(
        "scale",
        "scale.py",
        "--jobs 10000",
        [
            Figure("slowdown of show and jobs", f"slow down {NUMBER}", 2),
            Figure("the report's gain on raw rows", f"report is {NUMBER}", least=20),
        ],
    ),
    Benchmark(
        "report-html",
        "report_html.py",
        "--jobs 30000 --rounds 1",
        [
            Figure("size, MB", f"file has {NUMBER}", 30),
            Figure("opening, s", f"opens in {NUMBER}", 3),
            Figure("slowest filter, ms", f"filter takes {NUMBER}", 200),
        ],
    ),
    Benchmark(
        "job-page",
        "job_page.py",
        "--nodes 10 --hours 6",
        [Figure("the whole job's charts, s", rf"^the whole job +\S+ +{NUMBER}")],
    ),
    Benchmark(
        "storage-calls",
        "storage_calls.py",
        "",
        [Figure(f"calls, {launch} launch", f"^{launch} launch: {NUMBER}") for launch in ("first", "second")],
    ),
    Benchmark("shards", "shards.py", "--jobs 10000", very_long=True),
    Benchmark("shards-load", "shards_load.py", "--nodes 50 --seconds 10", very_long=True),
    Benchmark("soak", "soak.py --minutes 30", "--minutes 1", very_long=True),
]
