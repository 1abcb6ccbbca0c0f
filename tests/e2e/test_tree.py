"""The sources and the docs, read as text."""

import re

from harness import ROOT

SOURCES = ROOT / "src"
PAGES = [ROOT / "README.md", ROOT / "web/README.md", *sorted(ROOT.glob("docs/*.md"))]

# Small programs, which are no modules.
HELPERS = {"gpu": ["sample"], "wrapper": ["software"]}

# They exist for one scheduler or format.
MAY_NAME_A_SCHEDULER = ("scheduler/", "import/", "cli/command_condor_cron.c", "cli/run_chirp.c")


def includes():
    """Each file and header, as paths below src."""
    for source in SOURCES.rglob("*.[ch]"):
        for header in re.findall(r'^#include "(\w+/.*)"', source.read_text(), re.M):
            yield str(source.relative_to(SOURCES)), header


def test_includes_follow_the_order_of_the_modules():
    listed = re.findall(r"^jobtrail_module\((\w+)([^)]*)\)", (SOURCES / "CMakeLists.txt").read_text(), re.M)
    uses = {module: words.split() for module, words in listed} | HELPERS
    reach = {}
    for module, used in uses.items():
        assert not [name for name in used if name in uses and name not in reach], f"{module} comes too early"
        reach[module] = {module}.union(*(reach.get(name, ()) for name in used))
    found = list(includes())
    assert ("api/case.c", "api/case.h") in found
    assert not [pair for pair in found if pair[1].split("/")[0] not in reach[pair[0].split("/")[0]]]


def test_schedulers_are_reached_through_their_common_headers():
    named = [pair for pair in includes() if re.match(r"scheduler/\w+/", pair[1])]
    assert named
    assert not [pair for pair in named if not pair[0].startswith(MAY_NAME_A_SCHEDULER)]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_to_files_and_headings():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^):\s]+)\)", prose(page))]
    broken = []
    for page, link in links:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{page.name}: {link}")
    assert links and not broken


def test_the_sources_that_pages_name_exist():
    pattern = r"`((?:src|web/src|tests|bench|scripts|packaging|cmake)/[a-z0-9_./-]*)[` ]"
    named = [(page, path) for page in PAGES for path in re.findall(pattern, prose(page))]
    assert named
    assert not [
        (page.name, path)
        for page, path in named
        if not any((base / path).exists() for base in (ROOT, page.parent))
    ]
