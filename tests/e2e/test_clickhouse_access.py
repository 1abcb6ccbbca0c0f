"""Reaching the store on ClickHouse: logging in, TLS, and the command line."""

import json

import pytest
from clickhouse import PASSWORD, SERVER, USER, ClickHouse
from harness import BUILD, run, wait_for
from servers import Server, make_certificate, write_private
from test_doctor import Verdict

pytestmark = pytest.mark.skipif(not SERVER, reason="needs clickhouse-server")
JOB = {"kind": "job_state", "cluster": "c", "job": "7", "uid": 1, "state": "running", "time_us": 10**15}


def test_a_server_and_the_command_line_log_in_over_tls(tmp_path):
    certificate, key = make_certificate(tmp_path)
    stranger, _ = make_certificate(tmp_path, "stranger")
    with ClickHouse(tmp_path / "house", tls=(certificate, key)) as house:

        def section(ca_file=certificate, password_file=house.password_file):
            return (
                f"[store]\nurl = {house.nodes[0].tls_url}\nca_file = {ca_file}\n"
                f"user = {USER}\npassword_file = {password_file}\n"
            )

        def cli(config, *arguments):
            path = write_private(tmp_path / "cli.conf", config)
            return run(BUILD / "bin" / "jobtrail", "--config", path, "--json", *arguments, check=False)

        assert "there is no store in the ClickHouse database jobtrail" in cli(section(), "jobs").stderr
        with Server(tmp_path / "server", section()) as server:
            answer = server.post([JOB])
            assert answer.status < 300
            wait_for(lambda: json.loads(cli(section(), "jobs").stdout), "the job")
            on_server = ("doctor", "--data", server.store.path)
            Verdict(cli(section(), *on_server)).expect("store", "ok", house.nodes[0].tls_url)
            Verdict(cli(section(), *on_server, 7)).expect("job", "warning", "job 7 on c is recorded")
        Verdict(cli(section(), "doctor")).expect("store", "ok", house.nodes[0].tls_url)
        Verdict(cli(section(ca_file=stranger), *on_server)).expect(
            "store", "broken", "certificate", "ca_file"
        )
        assert not list((tmp_path / "server").glob("store.sqlite*"))
        assert "BACKUP DATABASE" in cli(section(), "backup", tmp_path / "copy").stderr

        assert "certificate" in cli(section(ca_file=stranger), "jobs").stderr
        wrong = write_private(tmp_path / "wrong", f"not {PASSWORD}\n")
        refused = cli(section(password_file=wrong), "jobs")
        assert refused.returncode == 1 and "check user and password_file" in refused.stderr
        assert PASSWORD not in refused.stderr
        wrong.chmod(0o644)
        assert "chmod 600" in cli(section(password_file=wrong), "jobs").stderr
