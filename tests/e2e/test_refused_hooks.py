"""One job under several agents, whose kernels seem to refuse some hooks. With ALL_REFUSALS=1, each hook is
refused by itself, at its loading and at its attaching."""

import json
import os
from contextlib import suppress

import pytest

import harness
from conftest import need, need_programs
from recorded import FAST, executable, gaps, processes_of, runs, submit, with_argument

pytestmark = pytest.mark.xdist_group("refused-hooks")

# What the gap names, and the facts that may go with the hook.
COSTS = {
    "on_fork": ("sched_process_fork", {"forks"}),
    "on_exec": ("sched_process_exec", {"programs", "forks", "exits", "killer", "libraries", "errors"}),
    "on_exit": ("sched_process_exit", {"exits", "killer", "errors", "failed calls"}),
    "on_free": ("sched_process_free", set()),
    "on_signal": ("signal_generate", {"killer"}),
    "on_cgroup_attach": ("cgroup_attach_task", set()),
    "on_cgroup_mkdir": ("cgroup_mkdir", set()),
    "on_cgroup_rmdir": ("cgroup_rmdir", set()),
    "on_sweep": ("task iterator", set()),
    "on_regrouping": ("cgroup_attach_task", set()),
    "on_failing_exit": ("sched_process_exit", {"failed calls"}),
    "on_call": ("sys_exit", {"files", "failed calls", "libraries"}),
}
CASES = [
    ("ATTACH", "on_free on_cgroup_attach on_cgroup_mkdir on_cgroup_rmdir on_sweep on_regrouping"),
    ("ATTACH", "on_exec"),
    ("ATTACH", "on_exit"),
    ("ATTACH", "on_call"),
    ("LOAD", "on_fork on_signal on_failing_exit"),
]
if os.environ.get("ALL_REFUSALS") == "1":
    CASES = [(when, hook) for when in ("LOAD", "ATTACH") for hook in COSTS]

WORK = """
act await=go
spawn 5 /bin/true
act children=3 exit=0
io open=result write=1000
cat absent.input
act touch=victim await=never & act await=victim; kill $!; wait
act burn=100 exit=3"""


def refusing(when, hooks):
    """Without fentry, as `on_call` needs, every kernel has the same hooks."""
    variables = {"LD_PRELOAD": harness.BUILD / "tests" / "librefusing_kernel.so", "REFUSE_LOAD": "on_mmap "}
    variables[f"REFUSE_{when}"] = variables.get(f"REFUSE_{when}", "") + f"{hooks} "
    return ["env", *(f"{name}={value}" for name, value in variables.items())]


@pytest.fixture(scope="module")
def site():
    need(os.geteuid() == 0 and os.path.exists("/sys/kernel/btf/vmlinux"), "root and a kernel with BTF")
    need_programs("slurmctld", "slurmd", "munged", "ip")
    config = FAST.replace("200ms", "1s") + "[capture]\nbudget = none\n"
    with harness.Cluster() as slurm:
        agents = {
            case: slurm.agent(data=f"data{number}", config=config, prefix=refusing(*case))
            for number, case in enumerate(CASES)
        }
        job = submit(slurm, WORK)
        for agent in agents.values():
            agent.store.wait(job, lambda shown: runs(shown).get("act"), "to be seen")
        slurm.user("touch", "go")
        yield slurm, agents, job


def find_facts(slurm, store, job, shown):
    processes = processes_of(store, job)
    checks = {
        "programs": lambda: runs(shown).get("true") == 5,
        "forks": lambda: len(with_argument(processes, "children=3")) == 4,
        "exits": lambda: with_argument(processes, "absent.input")[-1]["exit_code"] == 1,
        "killer": lambda: with_argument(processes, "await=never")[-1]["killed_by"]["kind"] == "job",
        "libraries": lambda: any("libc.so" in path for path in executable(shown, "cat")["libraries"]),
        "errors": lambda: "absent.input" in store.ask("why", job)["error_outputs"][0]["tail"],
        "files": lambda: (f"{slurm.home}/result", 1)
        in [(row["path"], row["writes"]) for row in shown["files"]],
        "failed calls": lambda: "absent.input" in str(store.ask("files", job, "--failed")),
        "samples": lambda: any(sample["threads"] for sample in store.ask("metrics", job)),
        "CPU time": lambda: shown["used"]["cpu_seconds"] >= 0.1,
    }
    facts = dict.fromkeys(checks, False)
    for name, check in checks.items():
        with suppress(IndexError, TypeError, ValueError):
            facts[name] = check()
    return facts


@pytest.mark.slow
@pytest.mark.parametrize("when, hooks", CASES)
def test_a_refused_hook_costs_only_its_own_data(site, when, hooks):
    slurm, agents, job = site
    agent, (places, costs) = agents[when, hooks], zip(*map(COSTS.get, hooks.split()))
    shown = agent.store.wait_recorded(job)
    assert [host["capture"] for host in shown["hosts"]] == ["bpf"]
    facts = find_facts(slurm, agent.store, job, shown)
    assert {name for name, holds in facts.items() if not holds} <= set().union(*costs)
    [detail] = [gap["detail"] for gap in shown["gaps"] if gap["cause"] == "hooks-refused"]
    assert all(place in detail for place in places) and detail.count(", so ") == len(places)
    assert detail in agent.log
    doctor = slurm.root(slurm.bin / "jobtrail", "doctor", "--json", "--data", agent.store.path, check=False)
    [line] = [line for line in json.loads(doctor.stdout) if line["check"] == "bpf"]
    assert (line["state"], line["summary"]) == ("warning", detail)


@pytest.mark.parametrize("hook, source", [("on_free", "bpf"), ("on_fork", "procfs")])
def test_a_command_is_followed_through_proc_only_if_its_descent_is_hidden(bpf, tmp_path, hook, source):
    store = harness.Store(tmp_path / "data")
    program = harness.BUILD / "bin" / "jobtrail"
    harness.run(
        *refusing("ATTACH", hook), program, "--data", store.path, "run", "--", "sh", "-c", "/bin/true; :"
    )
    shown = store.ask("show", "last")
    assert [host["capture"] for host in shown["hosts"]] == [source]
    assert runs(shown)["true"] == 1 and "short-processes-missed" in gaps(shown)
