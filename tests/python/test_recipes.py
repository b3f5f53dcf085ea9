"""Runs the pages' code blocks, in order. A text block is the output of the block before it."""

import importlib.metadata
import os
import re
import sys

import pytest

from support import ROOT, STAGE, run_command

# Other blocks are not run: those marked `console` install things.
INTERPRETERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


@pytest.mark.parametrize("page", ["grading.md", "judges.md", "pipelines.md", "python.md"])
def test_recipes_print_the_documented_output(tmp_path, page):
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S)
    assert "text" in [language for language, _ in blocks]
    (tmp_path / "solvemill.tar.gz").symlink_to(STAGE / "solvemill.tar.gz")
    (tmp_path / "spark-defaults.conf").write_text("spark.ui.enabled false\n")
    environment = os.environ | {"PREFIX": str(STAGE), "SPARK_CONF_DIR": str(tmp_path)}
    printed = None
    for language, code in blocks:
        if language == "text":
            assert printed == code
        elif language in INTERPRETERS:
            printed = run_command(
                *INTERPRETERS[language], code, cwd=tmp_path, env=environment
            ).stdout


def test_the_recipes_run_beside_a_package_named_proto():
    assert importlib.metadata.packages_distributions()["proto"] == ["proto-plus"]
