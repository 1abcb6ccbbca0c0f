#!/usr/bin/python3
"""Runs a program many times with a 16 KB environment: bare, with the preload library idle, and recorded.

The three alternate in shuffled rounds under `jobtrail run` with the procfs source. The figures are the job's
CPU time, without the collector's.
"""

import argparse
import random
import statistics
import tempfile
from pathlib import Path

from overhead import ENVIRONMENT

import harness
import recorded

WORK = {
    "true": (2000, ["/bin/true"]),
    "numpy": (3, ["/usr/bin/python3", "-c", "import numpy"]),
}
KINDS: dict[str, list[str]] = {
    "bare": ["--unset=LD_PRELOAD", "--unset=PYTHONPATH"],
    "idle": ["JOBTRAIL_DROP=/nonexistent"],
    "recorded": [],
}


def cpu_us_for_each(directory: Path, kind: str, count: int, command: list[str]) -> float:
    jobtrail = [harness.BUILD / "bin" / "jobtrail", "--data", directory / "data"]
    spawn = [harness.BUILD / "tests" / "programs" / "spawn", count, *command]
    variables = [*KINDS[kind], "OPENBLAS_NUM_THREADS=1", *ENVIRONMENT.split()]
    result = harness.run(*jobtrail, "run", "--config", directory / "conf", "--", "env", *variables, *spawn)
    return 1e6 * float(recorded.waited_cpu_seconds(result.stdout)) / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=WORK)
    parser.add_argument("--rounds", type=int, default=21)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        (directory / "conf").write_text(recorded.PROCFS)
        rounds = [
            {kind: cpu_us_for_each(directory, kind, *WORK[options.work]) for kind in order}
            for order in (random.sample(list(KINDS), len(KINDS)) for _ in range(options.rounds))
        ]
    print(f"bare: {statistics.median(row['bare'] for row in rounds):.0f} us for each run")
    for kind in ("idle", "recorded"):
        low, median, high = statistics.quantiles([row[kind] / row["bare"] for row in rounds], n=4)
        more = statistics.median(row[kind] - row["bare"] for row in rounds)
        print(f"{kind}: ratio {median:.3f} (quartiles {low:.3f} to {high:.3f}), {more:.0f} us more")


if __name__ == "__main__":
    main()
