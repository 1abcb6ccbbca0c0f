"""Imports and the files of TLS, as other systems' editors save them. unit/test_saved_text.c has the rest."""

import pytest

from conftest import need_programs
from harness import BUILD, ROOT, Agent, Store, run
from servers import Server, make_certificate, write_private

DATA = ROOT / "tests" / "data"
SACCT = """JobIDRaw|User|UID|JobName|WorkDir|State|ExitCode|Submit|Start|End
101|ann|1001|café run|/work/ann|COMPLETED|0:0|1767607200|1767607205|1767607805
102|bob|1002|second|/work/bob|FAILED|3:0|1767607300|1767607305|1767607905
"""
GRID_ENGINE = (
    "all.q:n1:staff:ann:demo:7:sge:0:1700000000:1700000010:1700000070:0:3:6:0.5:0.25:5000.0:0:0:0:0:644:0:0:"
    "0.0:56:0:0:0:7:9:NONE:defaultdepartment:NONE:2:0:0.75:0.0:0.0:-l h_rt=3600:0.0:NONE:2000000000.0:0:0\n"
)
LOGS = {
    "sacct": SACCT,
    "gridengine": GRID_ENGINE,
    "pbs": (DATA / "pbs/openpbs.log").read_text(),
    "lsf": (DATA / "lsf/lsb.acct").read_text(),
    "htcondor": (DATA / "htcondor/history").read_text(),
}


def bring(directory, kind, content, name="saved"):
    """Returns the messages and the jobs."""
    directory.mkdir()
    (directory / name).write_bytes(content)
    store = Store(directory / "data")
    cluster = [] if kind == "xalt" else ["--cluster=c"]
    return store.cli("import", kind, *cluster, directory / name, check=False).stderr, store.ask("jobs")


def untidy(text):
    return "\ufeff\r\n" + "".join(f"  {line} \t\r\n \r\n" for line in text.splitlines())


@pytest.mark.parametrize("kind", LOGS)
def test_an_untidy_log_reads_like_a_clean_one_and_utf16_is_named(kind, tmp_path):
    log, jobs = bring(tmp_path / "clean", kind, LOGS[kind].encode())
    assert jobs and not log
    assert bring(tmp_path / "untidy", kind, untidy(LOGS[kind]).encode()) == ("", jobs)
    for mark, encoding in [("\ufeff", "UTF-16BE"), ("", "UTF-16LE")]:
        log, jobs = bring(tmp_path / encoding, kind, (mark + LOGS[kind]).encode(encoding))
        assert f"it is in UTF-16 (convert it with iconv -f {encoding} -t UTF-8)" in log and not jobs


def test_spaces_around_the_delimiters_of_sacct_and_the_case_of_its_header_mean_nothing(tmp_path):
    header, rows = SACCT.split("\n", 1)
    padded = f"{header.lower()}\n{rows}".replace("|", " | ")
    assert bring(tmp_path / "padded", "sacct", padded.encode()) == bring(
        tmp_path / "clean", "sacct", SACCT.encode()
    )


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16LE"])
def test_a_file_of_xalt_keeps_its_checksum_through_an_editor(encoding, tmp_path):
    [path] = DATA.glob("xalt/run.*8228*")
    clean = bring(tmp_path / "clean", "xalt", path.read_bytes(), path.name)
    saved = f"\ufeff\r\n{path.read_text().strip()} \r\n\r\n".encode(encoding)
    assert clean[1] and bring(tmp_path / "saved", "xalt", saved, path.name) == clean


def test_a_server_takes_a_certificate_in_utf16_and_a_client_says_that_it_cannot(tmp_path):
    need_programs("openssl")
    certificate, key = make_certificate(tmp_path)
    for path in (certificate, key):
        write_private(f"{path}.wide", "").write_text(path.read_text().replace("\n", "\r\n"), "UTF-16")
    config = f"[server]\ncertificate_file = {certificate}.wide\nkey_file = {key}.wide\n"
    with Server(tmp_path / "server", config, ca_file=certificate) as server:
        assert server.request("/healthz").status == 200
        with pytest.raises(AssertionError, match="ca_file .* is in UTF-16"):
            Agent(
                tmp_path / "agent",
                *server.agent_options(),
                config=f"[client]\nca_file = {certificate}.wide\n",
            )


def test_spaces_around_a_password_are_named(tmp_path):
    write_private(tmp_path / "password", "secret \n")
    (tmp_path / "site.conf").write_text("[sink.a]\ntype = prometheus\nuser = a\npassword_file = password\n")
    log = run(BUILD / "bin" / "jobtrail-agent", "--check", "--config", tmp_path / "site.conf").stderr
    assert "password begins or ends with a space" in log and "secret" not in log


def test_a_sinks_relative_path_starts_at_the_configuration(tmp_path):
    kinds = ["store", "sgas", "files"]
    config = "".join(f"[sink.{kind}]\ntype = {kind}\npath = {kind}\n" for kind in kinds)
    with Agent(tmp_path / "data", config=config):
        assert all((tmp_path / kind).is_dir() for kind in kinds)
