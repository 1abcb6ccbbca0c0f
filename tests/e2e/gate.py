"""gate.py DIRECTORY PYTEST_ARGUMENT...  Runs pytest for scripts/test, and keeps its reports in the directory.

Real schedulers and servers have races of their own, which a crowded machine brings out. So where only a few
tests fail, those run again by themselves. They are added to the file `unsteady` there: each deserves a look.
"""

import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

MOST_TO_REPEAT = 3
SOME_FAILED = 1


def run_pytest(report, arguments):
    """Under nohup or in the background, the tests of signals would inherit ignored ones."""
    report.unlink(missing_ok=True)
    command = ["env", "--default-signal", sys.executable, "-m", "pytest", "--durations=8"]
    return subprocess.call([*command, f"--junitxml={report}", "-o", "junit_family=xunit1", *arguments])


def failed_tests(report):
    """Their ids, without the group that xdist adds. None if a whole file did not load."""
    cases = ElementTree.parse(report).iter("testcase")
    failed = [case for case in cases if {"failure", "error"} & {child.tag for child in case}]
    if not all(case.get("classname") for case in failed):
        return None
    return sorted({case.get("file") + "::" + re.sub(r"@[^\]]*$", "", case.get("name")) for case in failed})


def main(directory, arguments):
    status = run_pytest(directory / "first.xml", arguments)
    failed = failed_tests(directory / "first.xml") if status == SOME_FAILED else None
    if not failed or len(failed) > MOST_TO_REPEAT:
        return status
    status = run_pytest(directory / "second.xml", failed)
    if status == 0:
        with (directory / "unsteady").open("a") as unsteady:
            unsteady.writelines(f"{name}\n" for name in failed)
    return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
