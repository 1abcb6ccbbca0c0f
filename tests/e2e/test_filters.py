"""Filters and sampling, on the records of real processes."""

import os

import pytest

import harness
from conftest import need, need_programs
from recorded import FAST_QUEUE, gaps, record, runs


@pytest.fixture
def run_filtered(tmp_path):
    def run(config, commands, **options):
        (tmp_path / "conf").write_text(config)
        store = harness.Store(tmp_path / "data")
        return store, store.cli("run", "--config", tmp_path / "conf", "--", "sh", "-c", commands, **options)
    return run


def programs(processes):
    return sorted(os.path.basename(process["executable"]) for process in processes)


def test_programs_go_by_path_arguments_and_environment(bpf, run_filtered):
    config = r"""
        [filter.wanted]
        action = keep
        path = /uname$
        arguments = -r$
        [filter.tools]
        action = skip
        path = /uname$
        path = /id$
        [filter.opted-out]
        action = skip
        environment = ^NO_TRACKING=1$
        [filter.colours]
        action = skip
        variable = ^LS_
    """
    commands = "id; id; uname -a; uname -r; NO_TRACKING=1 date; true"
    store, _ = run_filtered(config, commands, env={"LS_COLORS": "x"})
    shown = store.ask("show", "last")
    assert runs(shown) == {"dash": 1, "uname": 2}
    assert programs(store.ask("procs", "last")) == ["dash", "uname"]
    assert (gaps(shown)["processes-filtered"], gaps(shown)["executables-filtered"]) == (4, 2)
    assert shown["used"]["processes"] == 6
    attributed = sum(executable["cpu_seconds"] for executable in shown["executables"])
    used = shown["used"]
    assert attributed + used["unattributed_cpu_seconds"] == pytest.approx(used["cpu_seconds"], abs=1e-5)
    assert set(store.ask("env", "last")) == set(harness.CLEAN_ENV)


def test_an_executable_comes_back_with_a_run_that_is_kept(bpf, run_filtered, tmp_path):
    config = "[filter.x]\naction = skip\narguments = ^uname -a\n"
    show = f"{harness.BUILD}/bin/jobtrail --data {tmp_path}/data show last"
    await_gap = f"until {show} | grep -q '^ *executables-filtered'; do sleep 0.2; done"
    store, _ = run_filtered(config, f"uname -a; {await_gap}; uname -r", timeout=60)
    shown = store.ask("show", "last")
    assert runs(shown)["uname"] == 2
    assert "executables-filtered" not in gaps(shown)


def test_totals_stay_exact_under_sampling(bpf, run_filtered):
    config = "[sampling.short]\nshorter_than = 1h\nprobability = 25%\n"
    store, _ = run_filtered(config, "for i in $(seq 200); do /bin/true; done; /bin/false; sleep 1.5; true")
    shown, processes = store.ask("show", "last"), store.ask("procs", "last")
    assert runs(shown) == {"dash": 1, "seq": 1, "true": 200, "false": 1, "sleep": 1}
    assert 10 < programs(processes).count("true") < 100
    assert "false" in programs(processes)
    assert {process["outcome"] for process in processes} == {"exited"}
    assert len(processes) + gaps(shown)["processes-sampled"] == shown["used"]["processes"] == 204


def test_a_mistake_stops_the_run_before_the_command(run_filtered, tmp_path):
    _, result = run_filtered("[filter.x]\npath = ^/usr\n", f"touch {tmp_path}/ran", check=False)
    assert result.returncode == 1
    assert "[filter.x]: it has no action" in result.stderr
    assert not (tmp_path / "ran").exists()


def test_a_user_on_a_host_keeps_only_the_job_and_its_totals(bpf, start_slurm):
    config = FAST_QUEUE + "[filter.x]\naction = skip\nuser = alice\nhost = ^node2$\n"
    store, job, shown = record(start_slurm(nodes=2), "srun uname", "--nodes=2", config=config)
    assert runs(shown)["uname"] == 1
    assert {process["node"] for process in store.ask("procs", job)} == {"node1"}
    [skipped] = [host["used"] for host in shown["hosts"] if host["node"] == "node2"]
    assert skipped["unattributed_cpu_seconds"] == skipped["cpu_seconds"] > 0
    assert {gap["node"] for gap in shown["gaps"] if gap["cause"].endswith("-filtered")} == {"node2"}


def test_a_restart_repeats_the_last_report_as_it_was_filtered(bpf, slurm):
    config = FAST_QUEUE + "[filter.x]\naction = skip\narguments = ^uname -a\n"
    config += "[filter.y]\naction = skip\npath = /id$\n"
    store, job, before = record(slurm, "uname -a; id; date", config=config)
    assert (runs(before), gaps(before)["executables-filtered"]) == ({"dash": 1, "date": 1}, 2)
    assert slurm.agents[0].stop() == 0
    assert slurm.agent(config=config).stop() == 0
    after = store.ask("show", job)
    for key in ("executables", "gaps", "used"):
        assert after[key] == before[key]


def test_packages_and_links(bpf, slurm):
    need_programs("cc")
    need(harness.run("/usr/bin/python3", "-c", "import numpy, pytest", check=False).returncode == 0, "numpy")
    config = FAST_QUEUE + """
        [filter.package]
        action = skip
        package = ^pytest$
        [filter.probe]
        action = skip
        path = /conftest$
    """
    (slurm.home / "a.c").write_text("int main(void) { return 0; }")
    commands = "/usr/bin/python3 -c 'import numpy, pytest'\n"
    commands += "cc -o conftest a.c; cc -O2 -o real a.c; ./conftest; ./real"
    _, _, shown = record(slurm, commands, config=config)
    names = {package["name"] for package in shown["packages"]}
    assert "numpy" in names and "pytest" not in names
    assert "real" in runs(shown) and "conftest" not in runs(shown)
    assert (gaps(shown)["packages-filtered"], gaps(shown)["links-filtered"]) == (1, 1)
