"""A PEP 517 backend that delegates the build to Bazel, and only packages its output."""

import base64
import hashlib
import io
import re
import subprocess
import tarfile
import tomllib
import zipfile
from pathlib import Path

# No Python ABI is used, and the pinned sysroot is that of glibc 2.28.
_TAG = "py3-none-manylinux_2_28_x86_64"
_LICENSES = "licenses/"
_SOURCES = "SOURCES"


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    """Builds the wheel, and returns its name."""
    # Pip deletes its clone, so a Bazel server that starts here must exit soon.
    subprocess.run(["tools/bazel", "--max_idle_secs=10", "build", "//python:package"], check=True)
    info = f"{_get_distribution_name()}.dist-info/"
    files = {}
    with tarfile.open("bazel-bin/python/package.tar.gz") as package:
        for member in package:
            if content := package.extractfile(member):
                directory = info if member.name.startswith(_LICENSES) else ""
                files[directory + member.name] = content.read()
    # The licenses of this project and of the bundled libraries.
    licenses = [
        path.removeprefix(info + _LICENSES) for path in files if path.startswith(info + _LICENSES)
    ]
    files[info + "METADATA"] = _format_metadata(licenses).encode()
    files[info + "WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: {__name__}\nRoot-Is-Purelib: false\nTag: {_TAG}\n"
    ).encode()
    record = "".join(
        f"{path},{_compute_digest(data)},{len(data)}\n" for path, data in files.items()
    )
    files[info + "RECORD"] = f"{record}{info}RECORD,,\n".encode()

    name = f"{_get_distribution_name()}-{_TAG}.whl"
    with zipfile.ZipFile(Path(wheel_directory, name), "w") as wheel:
        for path, data in files.items():
            entry = zipfile.ZipInfo(path)  # Its fixed date makes the build reproducible.
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """Packs the files that git tracks, and returns the archive's name."""
    # An unpacked sdist is not a git repository, so it contains its file list.
    if Path(_SOURCES).exists():
        tracked = Path(_SOURCES).read_bytes()
    else:
        tracked = subprocess.run(
            ["git", "ls-files", "-z"], check=True, stdout=subprocess.PIPE
        ).stdout
    directory = _get_distribution_name()
    with tarfile.open(Path(sdist_directory, f"{directory}.tar.gz"), "w:gz") as sdist:
        for path in tracked.decode().split("\0")[:-1]:
            sdist.add(path, f"{directory}/{path}")
        for name, content in {"PKG-INFO": _format_metadata().encode(), _SOURCES: tracked}.items():
            entry = tarfile.TarInfo(f"{directory}/{name}")
            entry.size = len(content)
            sdist.addfile(entry, io.BytesIO(content))
    return f"{directory}.tar.gz"


def _read_version() -> str:
    [version] = re.findall(r'kVersion = "(.+)"', Path("batch/core/version.h").read_text())
    return str(version)


def _get_distribution_name() -> str:
    return f"solvemill-{_read_version()}"


def _format_metadata(license_files: list[str] | None = None) -> str:
    project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
    lines = [
        "Metadata-Version: 2.4",
        f"Name: {project['name']}",
        f"Version: {_read_version()}",
        f"Summary: {project['description']}",
        f"License-Expression: {project['license']}",
        *(f"License-File: {path}" for path in license_files or project["license-files"]),
        f"Requires-Python: {project['requires-python']}",
        *(f"Requires-Dist: {requirement}" for requirement in project["dependencies"]),
    ]
    for extra, requirements in project["optional-dependencies"].items():
        lines.append(f"Provides-Extra: {extra}")
        lines += (
            f'Requires-Dist: {requirement}; extra == "{extra}"' for requirement in requirements
        )
    return "\n".join(lines) + "\n"


def _compute_digest(data: bytes) -> str:
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
