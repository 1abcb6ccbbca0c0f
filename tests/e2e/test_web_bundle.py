"""The step of the build that bundles the dashboard, with stand-ins for npm and Node.js."""

import pytest

from conftest import need_programs
from harness import ROOT, run

NPM = """#!/bin/sh
echo $1 >>../calls
[ $1 = ci ] && [ ! -e ../offline ] && mkdir -p node_modules && touch node_modules/.package-lock.json
"""


@pytest.fixture
def bundle(tmp_path):
    """Runs the step for a build directory, and gives its result and what it embeds."""
    need_programs("cmake")
    (tmp_path / "web").mkdir()
    (tmp_path / "web/package-lock.json").touch()
    for name, text in (("npm", NPM), ("node", '#!/bin/sh\necho page >"$2/index.html"\n')):
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)

    def step(name, wanted="AUTO"):
        values = {"root": "", "out": name, "npm": "npm", "node": "node"}
        options = [f"-D{key}={tmp_path / value}" for key, value in values.items()]
        result = run(
            "cmake", *options, f"-Dwanted={wanted}", "-P", ROOT / "cmake/WebBundle.cmake", check=False
        )
        return result, (tmp_path / name / "files.inc").read_text() if result.returncode == 0 else None

    return step


def test_build_directories_share_one_install(bundle, tmp_path):
    assert all('"index.html"' in bundle(name)[1] for name in ("build", "build-asan"))
    assert (tmp_path / "calls").read_text().split().count("ci") == 1


def test_a_failed_install_leaves_the_dashboard_out_until_the_next_build(bundle, tmp_path):
    (tmp_path / "offline").touch()
    assert bundle("strict", "ON")[0].returncode != 0
    result, embedded = bundle("build")
    assert "left out" in result.stderr and "index.html" not in embedded
    assert not (tmp_path / "build/done").exists()
    (tmp_path / "offline").unlink()
    assert '"index.html"' in bundle("build")[1] and (tmp_path / "build/done").exists()
