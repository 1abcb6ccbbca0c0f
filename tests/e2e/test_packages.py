"""The packages of the build under test, on a machine with a real systemd."""

import re

import pytest

from harness import BUILD, ROOT, run, wait_for
from installing import CONFIGURATION, check_job_is_recorded_in_full, machine_fixture  # noqa: F401

UNITS = ["jobtrail-agent", "jobtrail-server"]
PACKAGES = ["jobtrail", *UNITS, "jobtrail-common"]
RPM = "rpm --dbpath /var/lib/rpm --nodeps"

# Other packages' triggers, such as man-db's, would only take time.
INSTALL = {"deb": "dpkg --no-triggers --install *.deb", "rpm": f"{RPM} --install *.rpm"}
UPGRADE = {"deb": INSTALL["deb"], "rpm": f"{RPM} --reinstall *.rpm"}
RELATIONS = {
    "deb": "dpkg-query --show --showformat '${{Depends}} ${{Suggests}}' {0}",
    "rpm": "rpm --dbpath /var/lib/rpm --query --requires --suggests {0}",
}
REMOVE = {"deb": "dpkg --no-triggers --purge", "rpm": f"{RPM} --erase"}


def make_packages(machine, kind):
    run(ROOT / "scripts" / "package", "--build", BUILD, "--output", machine.directory, kind)


def check_nothing_runs_yet(machine):
    for unit in UNITS:
        assert machine.unit(unit, "ActiveState") == "inactive"
        assert machine.unit(unit, "UnitFileState") == "disabled"
    assert machine.shell("stat -c '%U %a' /var/lib/jobtrail-server").stdout == "jobtrail 700\n"


def check_loaded_libraries_are_named(machine, kind):
    """No tool finds those that dlopen loads. NVIDIA's comes with its driver."""
    for package in ["jobtrail", *UNITS]:
        program = (BUILD / "bin" / package).read_bytes()
        libraries = {name.decode() for name in re.findall(rb"\0(lib[\w.-]+\.so\.\d+)(?=\0)", program)}
        linked = run("readelf", "--dynamic", BUILD / "bin" / package).stdout
        loaded = {name for name in libraries if name not in linked} - {"libnvidia-ml.so.1"}
        assert "libcurl.so.4" in loaded
        named = machine.shell(RELATIONS[kind].format(package)).stdout
        for library in loaded:
            assert (library if kind == "rpm" else library.replace(".so.", "")) in named, package


def check_confinement(machine):
    verified = machine.root("systemd-analyze", "verify", "--man=no", *(f"{unit}.service" for unit in UNITS))
    assert "jobtrail" not in verified.stdout + verified.stderr
    agent, server = (machine.unit(unit, "MainPID") for unit in UNITS)
    for pid, uid, capabilities in [(agent, "0", 10), (server, machine.shell("id -u jobtrail").stdout, 0)]:
        status = dict(re.findall(r"(\w+):\s+(\w+)", machine.root("cat", f"/proc/{pid}/status").stdout))
        assert (status["Uid"], status["NoNewPrivs"], status["Seccomp"]) == (uid.strip(), "1", "2")
        assert bin(int(status["CapBnd"], 16)).count("1") == capabilities
    machine.shell(f"test /proc/{agent}/ns/mnt -ef /proc/1/ns/mnt")


def check_reload(machine):
    before = [machine.unit(unit, "MainPID") for unit in UNITS]
    machine.shell(f"printf '[redact]\\nname = (\\n' >>{CONFIGURATION}")
    for unit in UNITS:
        assert machine.root("systemctl", "reload", unit, check=False).returncode != 0
    machine.shell(f"sed -i 's/^name = ($/name = ^ACME_/' {CONFIGURATION}; systemctl reload {' '.join(UNITS)}")
    log = machine.directory / "log" / "units.log"
    wait_for(lambda: log.read_text().count("changed: name in [redact]") == 2, "both reloads")
    wait_for(lambda: all(machine.unit(unit, "ActiveState") == "active" for unit in UNITS), "readiness")
    assert [machine.unit(unit, "MainPID") for unit in UNITS] == before


def check_upgrade(machine, kind, job):
    before = [machine.unit(unit, "MainPID") for unit in UNITS]
    configuration = machine.root("cat", CONFIGURATION).stdout
    machine.shell(UPGRADE[kind])
    for unit, pid in zip(UNITS, before):
        assert machine.unit(unit, "ActiveState") == "active" and machine.unit(unit, "MainPID") != pid
    assert machine.root("cat", CONFIGURATION).stdout == configuration
    assert machine.ask_as_alice("script", job)


def check_removal(machine, kind):
    machine.shell(f"{REMOVE[kind]} {' '.join(PACKAGES)}")
    assert not machine.root("pgrep", "jobtrail", check=False).stdout
    left = machine.shell("cd layers; find etc usr -path '*jobtrail*' ! -type c ! -path 'etc/jobtrail/*'")
    assert left.stdout == "etc/jobtrail\n", "only the site's own tokens and keys stay"
    machine.shell(f"test ! -e {CONFIGURATION} && test -s /var/lib/jobtrail-server/store.sqlite")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["deb", pytest.param("rpm", marks=pytest.mark.release)])
def test_a_cluster_is_set_up_by_the_manual_upgraded_and_removed(machine, kind):
    make_packages(machine, kind)
    machine.shell(INSTALL[kind])
    check_nothing_runs_yet(machine)
    check_loaded_libraries_are_named(machine, kind)
    machine.set_up_cluster()
    check_confinement(machine)
    check_reload(machine)
    job = check_job_is_recorded_in_full(machine, machine.ask_as_alice)
    check_upgrade(machine, kind, job)
    check_removal(machine, kind)
