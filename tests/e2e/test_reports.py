"""software, report, search and the filters of jobs, on jobs that really ran."""

import json
from datetime import datetime

import pytest

import recorded
from cli_output import on_terminal, read_csv
from conftest import need_programs
from harness import Store

SPIN = "#include <time.h>\nint main(void) { while (clock() < CLOCKS_PER_SEC / 5); }\n"
RULES = "[rule.spin]\npath = /spin\\d$\nsoftware = Spin\nversion = 2.1\nuser_compiled = yes\n"
MODULE = {"LOADEDMODULES": "spin/2.1"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Job 1 built two programs, and job 2 ran both with a module loaded."""
    need_programs("gcc")
    directory = tmp_path_factory.mktemp("reports")
    (directory / "spin.c").write_text(SPIN)
    (directory / "rules.conf").write_text(RULES)
    store = Store(directory / "data")
    store.cli("run", "--", "sh", "-ec", "gcc spin.c -o spin1; gcc -O2 spin.c -o spin2", cwd=directory)
    store.cli("run", "--", "sh", "-ec", "./spin1; ./spin2", cwd=directory, env=MODULE)
    store.rules = ("--config", directory / "rules.conf")
    return store


def row(rows, **fields):
    [found] = [each for each in rows if fields.items() <= each.items()]
    return found


def test_two_executables_of_one_software_are_one_job(site):
    spin = row(site.ask("report", "software", *site.rules), software="Spin")
    used = row(site.ask("software", "2", *site.rules)["software"], software="Spin")
    assert (spin["jobs"], spin["users"], used["runs"]) == (1, 1, 2)
    assert spin["cpu_hours"] * 3600 == pytest.approx(used["cpu_seconds"], abs=0.005)
    assert used["cpu_seconds"] > 0.3
    assert "Software   Spin 2.1 (user compiled)" in site.cli("show", "2", *site.rules).stdout


def test_the_rules_of_the_moment_name_past_jobs(site):
    assert site.ask("jobs", "--software", "spin/2.1") == []
    found = site.cli("--json", "jobs", "--software", "spin/2.1", env={"JOBTRAIL_CONFIG": str(site.rules[1])})
    assert [job["id"] for job in json.loads(found.stdout)] == ["2"]


def test_only_commands_that_name_software_need_the_configuration(site):
    missing = ("--config", "/nonexistent/jobtrail.conf")
    assert [job["id"] for job in site.ask("jobs", "--library", "libc", *missing)] == ["2", "1"]
    refused = site.cli("report", "software", *missing, check=False)
    assert refused.returncode == 1 and missing[1] in refused.stderr


def test_a_run_is_tied_to_its_compiler(bpf, site):
    [gcc] = site.ask("report", "compilers")
    assert (gcc["software"], gcc["links"], gcc["jobs"]) == ("GCC", 2, 1)
    text = site.cli("software", "2").stdout
    assert text.count(gcc["compiler"]) == 2 and "spin/2.1" in text and "libc.so.6" in text
    assert site.cli("software", "1").stdout.count("(linked in this job)") == 2


@pytest.mark.parametrize("report", ["software", "versions", "modules", "libraries", "user-compiled"])
def test_text_and_csv_have_the_rows_of_json(site, report):
    arguments = ("report", report, "--by", "user,month,size", *site.rules)
    rows = site.ask(*arguments)
    assert rows and [list(line) for line in read_csv(site, *arguments)] == [list(each) for each in rows]
    lines = on_terminal(site, *arguments, env={"NO_COLOR": "1"}).splitlines()
    assert len(lines) == len(rows) + 1 and max(map(len, lines)) <= 80


def test_software_as_csv_has_a_row_for_each_executable(site):
    lines = read_csv(site, "software", "2", *site.rules)
    assert [line["modules"] for line in lines if line["software"] == "Spin"] == ["spin/2.1"] * 2


def test_a_date_is_a_day_of_the_report_in_any_time_zone(site):
    day = site.ask("show", "2")["ended"][:10]
    for zone in ("EAST-14", "WEST+12"):
        def modules(*span):
            return json.loads(site.cli("--json", "report", "modules", *span, env={"TZ": zone}).stdout)
        assert modules("--since", day) and not modules("--until", day)


def test_an_empty_report_keeps_its_header(site):
    arguments = ("report", "packages", "--user", "nobody")
    assert site.cli("--csv", *arguments).stdout.startswith("language,name,version,")
    assert "nothing is recorded" in site.cli(*arguments).stderr


@pytest.mark.slow
def test_a_slurm_job_has_core_hours_an_account_an_app_and_a_script(slurm, tmp_path):
    store, job, shown = recorded.record(slurm, "sleep 2 # Needle\x1b[2J", "--account=chem",
                                        "--cpus-per-task=2", "--job-name=sys/dashboard/sys/jupyter")
    assert shown["app"] == "jupyter"
    rows = store.ask("report", "software", "--by", "account,user,size")
    assert {(each["account"], each["user"], each["size"]) for each in rows} == {("chem", "alice", "2-4")}
    elapsed = datetime.fromisoformat(shown["ended"]) - datetime.fromisoformat(shown["started"])
    core_seconds = sum(each["core_hours"] for each in rows) * 3600
    assert core_seconds == pytest.approx(2 * elapsed.total_seconds(), abs=0.1)

    (tmp_path / "plan.csv").write_text("Project;Software\r\nCHEM;Coreutils, VASP\r\n")
    compared = read_csv(store, "report", "software", "--declared", tmp_path / "plan.csv")
    assert {"coreutils": "declared", "dash": "undeclared", "VASP": "unused"}.items() <= {
        line["software"]: line["status"] for line in compared}.items()

    assert row(store.ask("search", "needle"), id=job)["line_number"] == 3
    assert store.cli("search", "needle").stdout.splitlines()[1].split(None, 3) == [
        job, "alice", "3", "sleep 2 # Needle\\x1b[2J"]
