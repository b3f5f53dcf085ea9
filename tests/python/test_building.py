"""Builds the package as pip does for a user. Bazel's disk cache already has every action."""

import os
import shutil
import sys
import tarfile
import zipfile

import solvemill
from support import ROOT, STAGE, THREE_MOVES, run_command, run_python

NAME = f"solvemill-{solvemill.__version__}"
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check", "--no-cache-dir"]


def unpack_sdist(source, directory):
    script = "import sys, solvemill_backend; solvemill_backend.build_sdist(sys.argv[1])"
    directory.mkdir()
    run_python(script, directory, cwd=source, env=os.environ | {"PYTHONPATH": "python/backend"})
    with tarfile.open(directory / f"{NAME}.tar.gz") as sdist:
        sdist.extractall(directory, filter="data")
        return directory / NAME, sdist.getnames()


def remove_bazel_output(workspace):
    """Each workspace has its own server and output base, which would outlive the test."""
    run_command("tools/bazel", "--max_idle_secs=10", "clean", "--expunge", cwd=workspace)


def test_an_sdist_gives_the_same_sdist_and_wheel_outside_git(tmp_path):
    first, names = unpack_sdist(ROOT, tmp_path / "first")
    second, second_names = unpack_sdist(first, tmp_path / "second")
    assert second_names == names
    try:
        run_command(*PIP, "wheel", "--no-index", "--no-deps", "--wheel-dir", tmp_path, second)
    finally:
        remove_bazel_output(second)
    [wheel] = tmp_path.glob("*.whl")
    assert zipfile.ZipFile(wheel).namelist() == zipfile.ZipFile(STAGE / wheel.name).namelist()


def test_installs_from_a_git_url(tmp_path):
    # Commit the working tree to a new repository: HEAD's build may not be in the disk cache.
    source, _ = unpack_sdist(ROOT, tmp_path / "source")
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    run_command(*git, "init")
    run_command(*git, "add", "--force", ".")
    run_command(*git, "commit", "--no-gpg-sign", "--no-verify", "--message=Add the sources")
    site = tmp_path / "site"
    flags = ["--no-index", "--no-deps", "--no-clean", "--target", site]
    try:
        run_command(
            *PIP, "install", *flags, f"git+file://{source}", env=os.environ | {"TMPDIR": tmp_path}
        )
    finally:
        for clone in tmp_path.glob("pip-req-build-*"):
            remove_bazel_output(clone)
    script = f"import solvemill as s; print(s.__path__[0], s.distances([{THREE_MOVES}]))"
    assert run_python(script, env=os.environ | {"PYTHONPATH": site}) == f"{site}/solvemill [3]\n"


def test_conda_does_not_inherit_pythonpath_from_pip_build_isolation(tmp_path):
    for name in [
        "bash",
        "cut",
        "dirname",
        "env",
        "flock",
        "grep",
        "mkdir",
        "rm",
        "sha256sum",
        "touch",
        "uname",
    ]:
        (tmp_path / name).symlink_to(shutil.which(name))
    conda = tmp_path / "conda"
    conda.write_text('#!/bin/sh\n[ -z "$PYTHONPATH" ] && mkdir "$5"\n')
    conda.chmod(0o755)
    environment = {"PATH": tmp_path, "XDG_CACHE_HOME": tmp_path, "PYTHONPATH": "isolation"}
    prefix = run_command(ROOT / "tools/environment", "build", env=environment).stdout
    assert prefix.startswith(str(tmp_path))
