"""The file of `jobtrail show --html`, from a local store. web/tests open those that come through a server."""

import base64
import gzip
import json
import re
import stat

import pytest

from harness import BUILD, run

JOBTRAIL = BUILD / "bin" / "jobtrail"
SECRET = "c0rrect-h0rse-battery"


@pytest.fixture(scope="module")
def jobtrail(tmp_path_factory):
    data = tmp_path_factory.mktemp("show") / "data"
    run("env", f"HF_TOKEN={SECRET}", JOBTRAIL, "--data", data, "run", "--", "true")
    return lambda *words, **options: run(JOBTRAIL, "--data", data, *words, **options)


def test_it_holds_the_command_lines_answers_and_no_secret(jobtrail, tmp_path):
    file = tmp_path / "job.html"
    result = jobtrail("show", "last", "--html", file)
    assert result.stdout == "" and "read it before you share it" in result.stderr
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    text = gzip.decompress(
        base64.b64decode(re.search(r'id="document">([^<]*)<', file.read_text())[1])
    ).decode()
    document = json.loads(text)
    plain = {each["question"]: each["answer"] for each in document["answers"] if not each["parameters"]}
    assert document["job"] == json.loads(jobtrail("show", "1", "--json").stdout)
    assert plain["procs"] == json.loads(jobtrail("procs", "1", "--json").stdout)
    assert plain["script"] is None
    assert plain["env"]["HF_TOKEN"] == "[redacted]" and SECRET not in text


@pytest.mark.parametrize(
    "words, status, message",
    [(["1", "--json"], 2, "leave out --json"), (["2"], 1, "no job 2"), (["1", "--attempt=3"], 1, "attempt")],
)
def test_a_refusal_leaves_an_earlier_file_alone(jobtrail, tmp_path, words, status, message):
    file = tmp_path / "job.html"
    file.write_text("earlier")
    result = jobtrail("show", *words, "--html", file, check=False)
    assert (result.returncode, file.read_text()) == (status, "earlier") and message in result.stderr
