"""Stands in for the daemons of Torque, OpenPBS or LSF: `python3 staged KIND ROOT HOME`, as root in a testbed.

Each line of its input is a call, {"method": NAME, ...}, and gets one line of JSON as its answer."""

import os
import sys
from pathlib import Path

from lsf import Lsf
from pbs import OpenPbs, Torque

kind, root, home = sys.argv[1:]
os.umask(0o022)
Path(root).mkdir(parents=True)
daemon = {"torque": Torque, "pbs": OpenPbs, "lsf": Lsf}[kind](Path(root), Path(home))
print("null", flush=True)
daemon.serve()
