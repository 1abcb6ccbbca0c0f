import pytest

from conftest import need_programs
from harness import ROOT, Store, run


@pytest.mark.slow
def test_the_demo_shows_a_command_a_job_and_a_failure_and_offers_the_dashboard(bpf):
    need_programs("slurmctld", "slurmd", "munged", "ip")
    result = run(ROOT / "scripts" / "demo", env={"CALLERS_TOKEN": "x"}, timeout=600)
    command, job = result.stdout.split("== Recording two jobs")
    assert "(work.sh): completed" in result.stderr
    assert "sort -n" in command and "SIGKILL" in command
    assert "(demo): completed" in job and "sort -n" in job and "sha256sum /dev/zero" in job
    assert "API_TOKEN=[redacted]" in job
    assert "CALLERS_TOKEN" not in job
    assert "out-of-memory: sort" in job.partition("$ jobtrail why")[2]
    assert job.endswith("jobtrail web --data build/demo\n")
    assert [row["name"] for row in Store(ROOT / "build" / "demo").ask("jobs")] == ["rank", "demo"]
