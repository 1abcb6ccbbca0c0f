"""What jobtrail says that real programs used, against what they say of themselves."""

import glob
import os
import re
import textwrap
from pathlib import Path

import pytest

from conftest import need, need_programs
from recorded import FAST_QUEUE, executable, gaps, job_output, record, submit

pytestmark = [pytest.mark.usefixtures("bpf"), pytest.mark.slow]

LMOD = "/usr/share/lmod/lmod/init/sh"
MODULES = Path("/opt/jobtrail-tests/environment-modules")
PYTHON = os.path.basename(os.path.realpath("/usr/bin/python3"))


def need_python_modules(*patterns):
    for pattern in patterns:
        need(glob.glob(f"/usr/lib/python3/dist-packages/{pattern}"), f"Debian's Python module {pattern}")


def write(cluster, files):
    """Writes the files into alice's home, as hers."""
    for name, text in files.items():
        path = cluster.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
    cluster.root("chown", "-R", "alice:", cluster.home)


def run_job(cluster, commands, *options):
    """Returns the `show` document and the output of a job that must succeed."""
    _, job, shown = record(cluster, "set -e\n" + textwrap.dedent(commands), "--mem=1500", *options)
    output = job_output(cluster, job)
    assert shown["state"] == "completed", output
    return shown, output


def said(output, word):
    return re.findall(rf"^{word} (.*?) *$", output, re.MULTILINE)


def said_packages(output):
    return {tuple(line.split()) for line in said(output, "package")}


def packages(shown, language):
    return {(each["name"], each["version"]) for each in shown["packages"] if each["language"] == language}


def mapped_libraries(maps):
    """The shared objects that are mapped as code in a copy of /proc/PID/maps."""
    found = set(re.findall(r"^\S+ r-xp .* (/\S+\.(?:so(?:\.\S+)?|oct))$", maps, re.MULTILINE))
    assert len(found) > 2, maps
    return found


def test_python_with_numpy_and_lmod(slurm):
    need(os.path.exists(LMOD), "Lmod")
    need_python_modules("numpy", "_cffi_backend.*")
    write(slurm, {
        "modules/blas/3.11.lua": "",
        "modules/solver/2.1.lua": 'depends_on("blas/3.11")',
        "modules/unused/1.0.lua": "",
        "solve.py": """
            import importlib.metadata, numpy, sys, _cffi_backend as without_metadata
            print("installed", len([each.version for each in importlib.metadata.distributions()]))
            print("package numpy", numpy.__version__)
            print("package python3-cffi-backend", without_metadata.__version__)
            print("version", sys.version.split()[0])
            print(open("/proc/self/maps").read())
        """})
    shown, output = run_job(slurm, f"""
        . {LMOD}
        module use "$HOME/modules"
        module load solver
        module --terse list 2>&1 | sed 's/^/module /'
        python3 solve.py
        grep -rc version /usr/lib/python3/dist-packages/pytest >/dev/null
    """)

    python = executable(shown, PYTHON)
    assert (python["software"].lower(), python["version"]) == ("python", *said(output, "version"))
    assert sorted(shown["modules"]) == sorted(said(output, "module")) == ["blas/3.11", "solver/2.1"]
    assert int(*said(output, "installed")) > 1
    assert packages(shown, "python") == said_packages(output)
    assert set(python["libraries"]) == mapped_libraries(output)


def test_environment_modules_and_a_conda_environment(slurm, apptainer):
    need((MODULES / "init/sh").exists(), "Environment Modules, from scripts/install-apptainer")
    need((apptainer.parent.parent / "conda-meta").exists(), "conda-forge's Apptainer")
    write(slurm, {
        "modules/blas/3.11": "#%Module\n",
        "modules/solver/2.1": f"#%Module\nmodule load blas/3.11\nprepend-path PATH {apptainer.parent}\n",
        "modules/unused/1.0": "#%Module\n"})
    shown, output = run_job(slurm, f"""
        . {MODULES}/init/sh
        module use "$HOME/modules"
        module load solver
        module --terse list 2>&1 | sed -n 's|^[a-z]*/|module &|p'
        jq --version | tr - ' '
        apptainer --version
    """)

    jq = executable(shown, "jq")
    assert jq["modules"] == sorted(said(output, "module")) == ["blas/3.11", "solver/2.1"]
    assert jq["environments"] == [str(apptainer.parent.parent)]
    assert (jq["software"], jq["version"]) == ("jq", *said(output, "jq"))
    assert [executable(shown, "apptainer")["version"]] == said(output, "apptainer version")


def project(name, version, source, module):
    return {f"{name}/setup.py": f"from setuptools import setup\nsetup(name='{name}', version='{version}')\n",
            f"{name}/{source}/{module}/__init__.py": ""}


def test_a_virtual_environment_with_plain_and_editable_installs(slurm):
    need_python_modules("pip", "setuptools", "wheel")
    write(slurm, {
        **project("plain-tool", "1.2.3", "src", "plain"),
        **project("by-path", "0.4.dev1", "src", "pathed"),
        **project("by-finder", "0.5", ".", "found"),
        **project("by-egg-link", "0.6", "src", "linked"),
        **project("never-imported", "9", "src", "never"),
        "use.py": """
            import importlib.metadata, plain, pathed, found, linked
            for name in "plain-tool", "by-path", "by-finder", "by-egg-link":
                print("package", name, importlib.metadata.version(name))
        """})
    pip = "env/bin/python -m pip --quiet --disable-pip-version-check"
    offline = "--no-index --no-build-isolation --no-cache-dir"
    slurm.user("sh", "-ec", f"""
        python3 -m venv --without-pip --system-site-packages env
        {pip} install {offline} --use-pep517 ./plain-tool -e by-path -e by-finder
        {pip} wheel {offline} ./never-imported
        env/bin/python -c 'import pathed' && echo 'edited = True' >by-path/src/pathed/__init__.py
        cd by-egg-link && ../env/bin/python setup.py --quiet develop --no-deps
    """)
    assert all(any(slurm.home.glob(f"env/lib/*/site-packages/{kind}"))
               for kind in ("*by_finder*_finder.py", "*by_path*.pth", "by-egg-link.egg-link"))
    shown, output = run_job(slurm, f"""
        . env/bin/activate
        {pip} install {offline} never_imported-9-*.whl
        {pip} list
        python use.py
    """)

    used = packages(shown, "python")
    ours = {each for each in used if re.match("plain|by-|never|pathed|found|linked", each[0])}
    assert ours == said_packages(output) and len(ours) == 4
    assert "pip" in dict(used) and gaps(shown) == {}
    assert not {"numpy", "pytest"} & set(dict(used))


def test_r(slurm):
    need_programs("Rscript")
    write(slurm, {"fit.R": """
        library(splines)
        cat("installed", nrow(installed.packages()), "\\n")
        patched <- with(R.version, if (status == "Patched") paste0(".", year, month, day))
        cat("version", paste0(getRversion(), patched), "\\n")
        for (name in setdiff(loadedNamespaces(), "base"))
            cat("package", name, packageDescription(name)$Version, "\\n")
        writeLines(readLines("/proc/self/maps"))
    """})
    shown, output = run_job(slurm, "Rscript fit.R")

    [r] = [each for each in shown["executables"] if each["path"].endswith("/exec/R")]
    assert (r["software"], r["version"]) == ("R", *said(output, "version"))
    assert packages(shown, "r") == said_packages(output)
    assert "splines" in dict(said_packages(output))
    assert int(*said(output, "installed")) > len(said_packages(output)) + 1
    assert set(r["libraries"]) == mapped_libraries(output)


def test_octave(slurm):
    need_programs("octave-cli")
    need(os.path.exists("/usr/share/doc/octave-general"), "Octave's package general")
    write(slurm, {"work.m": """
        pkg load general
        unvech([1; 2; 3]);
        x = 1;
        packfields("s", "x");
        printf("package general %s\\nversion %s\\n", pkg("list", "general"){1}.version, version());
        puts(fileread("/proc/self/maps"));
    """})
    store = slurm.agent(config=FAST_QUEUE).store
    jobs = [submit(slurm, f"octave-cli --no-history {what}", "--mem=900")
            for what in ("work.m", "--eval 'pkg list'")]
    (using, output), (listing, listed) = [(store.wait_recorded(job), job_output(slurm, job)) for job in jobs]

    octave = executable(using, "octave-cli")
    assert (octave["software"].lower(), octave["version"]) == ("octave", *said(output, "version"))
    assert packages(using, "octave") == said_packages(output) != set()
    assert set(octave["libraries"]) == mapped_libraries(output)
    assert "general" in listed and listing["packages"] == []


def test_lammps_under_open_mpi(slurm):
    need_programs("lmp", "mpirun")
    write(slurm, {"melt.in": """
        lattice fcc 0.8
        region box block 0 4 0 4 0 4
        create_box 1 box
        create_atoms 1 box
        mass 1 1.0
        pair_style lj/cut 2.5
        pair_coeff 1 1 1.0 1.0
        fix 1 all nve
        run 20
        shell sh maps.sh
    """, "maps.sh": """
        pid=$PPID
        until [ "$(cat /proc/$pid/comm)" = lmp ]; do pid=$(awk '/^PPid/ { print $2 }' /proc/$pid/status); done
        cat /proc/$pid/maps >maps.$pid
    """})
    shown, output = run_job(slurm, """
        dpkg-query --show --showformat 'upstream ${source:Upstream-Version}\\n' lammps | sed 's/[+~].*//'
        mpirun --version
        mpirun -np 2 --oversubscribe --bind-to none --mca oob_tcp_if_include lo \
            --mca pml ob1 --mca btl self,vader lmp -in melt.in
    """)

    lammps = executable(shown, "lmp")
    assert "on 2 procs for 20 steps" in output
    assert (lammps["software"], lammps["runs"]) == ("LAMMPS", 2)
    # Debian numbers its source by date and commit, which the banner does not show.
    assert [lammps["version"]] == said(output, "upstream")
    launcher = executable(shown, os.path.basename(os.path.realpath("/usr/bin/mpirun")))
    assert re.sub(r"\W", "", launcher["software"]).lower() == "openmpi"
    assert f"(Open MPI) {launcher['version']}\n" in output
    # Open MPI unloads the plug-ins that it has no use for, so more were loaded than the maps still show.
    mapped = mapped_libraries("".join(path.read_text() for path in slurm.home.glob("maps.[0-9]*")))
    assert mapped <= set(lammps["libraries"])
    assert any("/mca_pml_ob1" in path for path in mapped) and any("/libmpi.so" in path for path in mapped)


def test_gromacs_names_its_own_version(slurm):
    need_programs("gmx_mpi", "mpirun")
    shown, output = run_job(slurm, """
        LD_DEBUG=files LD_DEBUG_OUTPUT=loaded gmx solvate -cs spc216 -box 2 -o water.gro
        mpirun -np 1 --mca oob_tcp_if_include lo --mca pml ob1 --mca btl self gmx_mpi --version
    """)

    [version] = re.findall(r"^GROMACS version: +([\d.]+)", output, re.MULTILINE)
    for name in ("gmx", "gmx_mpi"):
        assert [executable(shown, name)[field] for field in ("software", "version")] == ["GROMACS", version]
    [log] = slurm.home.glob("loaded.*")
    loaded = {os.path.realpath(path) for path in re.findall(r"calling init: (/\S+)", log.read_text())}
    assert set(executable(shown, "gmx")["libraries"]) == loaded


SECRET = "8675309.1"


def test_hostile_metadata_neither_stalls_nor_leaks(slurm):
    names = ("fifo", "secret", "hidden", "huge", "garbage", "device", "honest")
    write(slurm, {f"site-packages/{name}/__init__.py": "" for name in names})
    private = slurm.directory / "private"
    private.mkdir(mode=0o700)
    for path in private / "METADATA", slurm.directory / "root-only":
        path.write_text(f"Name: classified\nVersion: {SECRET}\n")
    (slurm.directory / "root-only").chmod(0o600)
    shown, _ = run_job(slurm, f"""
        cd site-packages
        for name in fifo secret huge garbage device honest; do mkdir $name-1.dist-info; done
        mkfifo fifo-1.dist-info/METADATA fifo-1.dist-info/RECORD fifo-1.dist-info/top_level.txt
        ln -s {slurm.directory}/root-only secret-1.dist-info/METADATA
        ln -s {private} hidden-1.dist-info
        truncate -s 64G huge-1.dist-info/METADATA huge-1.dist-info/RECORD
        printf 'Name: garbage\\nVersion: \\033[2J\\377 text\\n' >garbage-1.dist-info/METADATA
        ln -s /dev/zero device-1.dist-info/METADATA
        printf 'Name: Honest\\nVersion: 1.0.1\\n' >honest-1.dist-info/METADATA
        touch orphan.py
        python3 -c 'import orphan, {", ".join(names)}'
    """)

    from_directory_names = {(name, "1") for name in ("fifo", "secret", "hidden", "huge", "device")}
    assert packages(shown, "python") == {*from_directory_names, ("garbage", None), ("orphan", None),
                                         ("Honest", "1.0.1")}
    assert gaps(shown) == {}
    assert SECRET not in str(shown) + slurm.agents[0].log
