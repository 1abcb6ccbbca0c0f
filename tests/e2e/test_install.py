"""What `cmake --install` lays out from the build under test."""

import json
import os
import pty
import re
import select
import subprocess

import pytest

from conftest import need_programs
from harness import BUILD, CLEAN_ENV, ROOT, run, wait_for

PROGRAMS = {"jobtrail": 1, "jobtrail-agent": 8, "jobtrail-server": 8}

BASH = r"""
source /usr/share/bash-completion/bash_completion
source "$0"
compopt() { :; }
for line; do
    COMP_LINE=$line COMP_POINT=${#line} COMPREPLY=()
    read -ra COMP_WORDS <<<"${line//=/ = }"
    [[ $line != *' ' ]] || COMP_WORDS+=('')
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    _jobtrail
    echo "${COMPREPLY[*]}"
done
"""

# Each has one completion alone, in a directory with the folder "records" and the file "report.csv".
COMPLETIONS = {
    "jobtrail wh": "why",
    "jobtrail --data records wh": "why",
    "jobtrail help doct": "doctor",
    "jobtrail jobs --sta": "--state",
    "jobtrail why l": "last",
    "jobtrail jobs --data re": "records",
    "jobtrail jobs --data=re": "records",
    "jobtrail jobs --user roo": "root",
    "jobtrail report --declared rep": "report.csv",
    "jobtrail report unu": "unused-modules",
    "jobtrail import sac": "sacct",
    "jobtrail import sacct rep": "report.csv",
    "jobtrail run --name x -- sha256s": "sha256sum",
    "jobtrail-agent --tok": "--token-file",
    "jobtrail-server --data re": "records",
}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is moved after the installation."""
    first = tmp_path_factory.mktemp("installed") / "first"
    run("cmake", "--install", BUILD, "--prefix", first)
    return first.rename(first.with_name("moved"))


@pytest.fixture
def shell_options(prefix, tmp_path):
    (tmp_path / "records").mkdir()
    (tmp_path / "report.csv").touch()
    return {"cwd": tmp_path, "env": {**CLEAN_ENV, "PATH": f"{prefix}/bin:{CLEAN_ENV['PATH']}"}}


def help_of(prefix, program, *command):
    return run(prefix / "bin" / program, *(["help", *command] if command else ["--help"])).stdout


def commands_of(prefix):
    return re.findall(r"^  ([a-z][\w-]*)", help_of(prefix, "jobtrail"), re.MULTILINE)


def options_in(text):
    return set(re.findall(r"^ +(?:-h, )?(--[\w-]+)", text, re.MULTILINE))


def complete_in_bash(prefix, options, *lines):
    script = prefix / "share/bash-completion/completions/jobtrail"
    return [line.split() for line in run("bash", "-c", BASH, script, *lines, **options).stdout.splitlines()]


@pytest.mark.parametrize("program", PROGRAMS)
def test_each_program_says_its_version(prefix, program):
    version = re.search(r"project\(jobtrail VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert run(prefix / "bin" / program, "--version").stdout == f"{program} {version}\n"


def test_the_programs_are_hardened(prefix):
    helpers = [
        "lib/jobtrail/jobtrail-gpu",
        "libexec/jobtrail/jobtrail-ld",
        "libexec/jobtrail/jobtrail-watermark",
    ]
    for path in [*(f"bin/{program}" for program in PROGRAMS), *helpers]:
        described = run("readelf", "--wide", "--dynamic", "--segments", "--dyn-syms", prefix / path).stdout
        for mark in ("Flags: NOW PIE", "GNU_RELRO", "__stack_chk_fail", "printf_chk"):
            assert mark in described, path
        assert re.search("GNU_STACK.* RW ", described) and not re.search("RUNPATH|RPATH", described), path


def test_run_finds_the_preload_library_and_the_python_hook(prefix, tmp_path):
    (tmp_path / "conf").write_text("[capture]\nsource = procfs\n")
    script = 'test -s "$LD_PRELOAD" -a -s "$PYTHONPATH/sitecustomize.py" && echo "$PYTHONPATH"'
    options = ["--data", tmp_path / "data", "--config", tmp_path / "conf"]
    printed = run(prefix / "bin/jobtrail", *options, "run", "sh", "-c", script).stdout
    assert printed == f"{prefix}/lib/jobtrail/python\n"


def test_the_wrapper_finds_its_helper(prefix, tmp_path):
    need_programs("gcc")
    (tmp_path / "app.c").write_text("int main(void) { return 0; }")
    env = {"COMPILER_PATH": f"{prefix}/libexec/jobtrail", "JOBTRAIL_LINKS": str(tmp_path)}
    run("gcc", "app.c", "-o", "app", cwd=tmp_path, env=env)
    no_store = {"JOBTRAIL_DATA": str(tmp_path / "none")}
    inspected = run(prefix / "bin/jobtrail", "--json", "inspect", tmp_path / "app", env=no_store)
    assert json.loads(inspected.stdout)["watermark"]


def read_page(prefix, page):
    need_programs("mandoc")
    path = prefix / "share/man" / f"man{page[-1]}" / page
    text = run("mandoc", "-W", "error", "-T", "ascii", "-O", "width=300", path).stdout
    return re.sub(".\b", "", text)


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_man_page_has_every_option(prefix, program):
    page = read_page(prefix, f"{program}.{PROGRAMS[program]}")
    common = options_in(help_of(prefix, program))
    assert "--version" in common and options_in(page.split("\nCOMMANDS")[0]) == common
    for command in commands_of(prefix) if program == "jobtrail" else []:
        section = re.split(r"\n {0,3}\S", page.split(f"\n   jobtrail {command} ")[1])[0]
        assert options_in(section) == options_in(help_of(prefix, program, command)) - common, command


def test_the_configurations_page_has_the_whole_file(prefix):
    shipped = (prefix / "share/jobtrail/jobtrail.conf").read_text()
    assert " ".join(shipped.split()) in " ".join(read_page(prefix, "jobtrail.conf.5").split())


def test_bash_offers_all_commands_options_and_reports(prefix, shell_options):
    lines = ["jobtrail ", "jobtrail export -", "jobtrail-agent -", "jobtrail report "]
    commands, of_export, of_agent, reports = complete_in_bash(prefix, shell_options, *lines)
    assert commands == commands_of(prefix)
    assert set(of_export) == options_in(help_of(prefix, "jobtrail", "export"))
    assert set(of_agent) == options_in(help_of(prefix, "jobtrail-agent"))
    jobtrail = [prefix / "bin/jobtrail", "--data", shell_options["cwd"] / "data"]
    run(*jobtrail, "run", "true")
    refusal = run(*jobtrail, "report", "unheard-of", check=False).stderr
    assert set(reports) == set(re.search(r"choose from (.*)\)", refusal)[1].split(", "))


def test_bash_completes(prefix, shell_options):
    offered = complete_in_bash(prefix, shell_options, *COMPLETIONS)
    assert dict(zip(COMPLETIONS, map(set, offered))) == {line: {word} for line, word in COMPLETIONS.items()}


def test_zsh_completes(prefix, shell_options):
    """Tab is typed into a real shell, and Enter then writes the line to a file."""
    need_programs("zsh")
    home = shell_options["cwd"]
    (home / ".zshrc").write_text(
        f"fpath=('{prefix}/share/zsh/site-functions' $fpath); autoload compinit; compinit -uD\n"
        "keep() { print -r -- $BUFFER >>.lines; BUFFER=; }; zle -N keep; bindkey '^M' keep; PS1=prompt%%\n"
    )
    shell_options["env"].update(ZDOTDIR=str(home), TERM="xterm")
    keyboard, terminal = pty.openpty()
    zsh = subprocess.Popen(
        ["setsid", "--ctty", "zsh", "-di"], stdin=terminal, stdout=terminal, stderr=terminal, **shell_options
    )
    screen = bytearray()

    def shown():
        while select.select([keyboard], [], [], 0)[0]:
            screen.extend(os.read(keyboard, 65536))
        return screen

    def lines():
        return (home / ".lines").read_text().splitlines() if shown() and (home / ".lines").exists() else []

    try:
        wait_for(lambda: b"prompt%" in shown(), "the prompt")
        os.write(keyboard, "".join(f"{line}\t\r" for line in COMPLETIONS).encode())
        wait_for(lambda: len(lines()) == len(COMPLETIONS), "the completed lines")
        completed = [re.split("[ =]", line.rstrip(" /"))[-1] for line in lines()]
    finally:
        zsh.kill()
        zsh.wait()
        os.close(keyboard)
        os.close(terminal)
    assert completed == list(COMPLETIONS.values())


@pytest.mark.parametrize("unit, most", [("jobtrail-agent", 65), ("jobtrail-server", 20)])
def test_systemd_finds_the_units_confined(prefix, unit, most):
    """Its scale runs to 100, which is a unit with no hardening."""
    need_programs("systemd-analyze")
    path = prefix / "lib/systemd/system" / f"{unit}.service"
    assert f"ExecStart={prefix.with_name('first')}/bin/{unit} " in path.read_text()
    run("systemd-analyze", "security", "--offline=true", f"--threshold={most}", path)
