"""Puts work under an installed XALT, which records every run and link in files of the benchmark's own."""

import argparse
from pathlib import Path

import meters

import harness


def add_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--xalt", metavar="PATH", type=meters.whole_path, help="also run the work under this XALT"
    )


def variables(installation: str, records: Path) -> str:
    """What XALT's module sets, without sampling. The site's own filters still apply."""
    settings = {
        "USER": "alice",
        "HOME": records,
        "XALT_DIR": installation,
        "XALT_EXECUTABLE_TRACKING": "yes",
        "XALT_SAMPLING": "no",
        "XALT_TRANSMISSION_STYLE": "file",
        "XALT_FILE_PREFIX": records,
        "LD_PRELOAD": f"{installation}/lib64/libxalt_init.so",
        "PYTHONPATH": f"{installation}/site_packages",
        "COMPILER_PATH": f"{installation}/bin",
        "PATH": f"{installation}/bin:{harness.CLEAN_ENV['PATH']}",
    }
    return " ".join(f"{name}={value}" for name, value in settings.items())


def count_records(records: Path) -> dict[str, int]:
    return {kind: len(list(records.rglob(f"{kind}.*.json"))) for kind in ("run", "link", "pkg")}
