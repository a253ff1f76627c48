"""Prints pip constraints that hold each dependency in pyproject.toml at the lowest version that it allows."""

import re
import sys
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
for requirement in project["dependencies"]:
    if not (bound := re.match(r"([\w.-]+)>=([\d.]+)", requirement)):
        sys.exit(f"{requirement} in pyproject.toml states no lowest version")
    print(f"{bound[1]}=={bound[2]}")
