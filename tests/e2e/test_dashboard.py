"""Runs the browser's tests in web/tests."""

import shutil

import pytest

from conftest import need, need_programs
from dashboard_site import run_playwright


@pytest.mark.slow
def test_the_dashboard_in_a_browser(bpf):
    need_programs("slurmctld", "slurmd", "munged", "ip")
    for program in ("node", "npm", "chromium"):
        need(shutil.which(program), f"the program {program}")
    assert run_playwright() == 0
