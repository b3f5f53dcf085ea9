"""Packages a binary with its dependencies, to run without the build environment."""

load("@libs//:prefix.bzl", "PREFIX")

def bundle(name, out, binary, binary_directory, library_directory, license_directory, files, modules = [], parts = [], isolated = False):
    """Builds a reproducible .tar.gz.

    Args:
      name: The target's name.
      out: The archive.
      binary: A program or shared library.
      binary_directory: The directory for `binary` in the archive.
      library_directory: The directory for its shared libraries.
      license_directory: The directory for their licenses and solvemill's.
      files: Maps a directory to the labels of other files to copy there.
      modules: Shared libraries that the binary loads with dlopen().
      parts: Other bundles, to merge into this one.
      isolated: Whether to rename the libraries and their symbols, so that they
        can share a process with other builds of themselves.
    """
    files = dict(files)
    files[license_directory] = ["//:LICENSE", "//tools/dist:licenses"]
    arguments = [PREFIX, "$@", "$(location %s)" % binary, binary_directory, library_directory, license_directory]
    arguments.append("isolated" if isolated else "default")
    srcs = [binary] + modules + parts
    arguments.append("'%s'" % " ".join(["$(location %s)" % module for module in modules]))
    arguments.append("'%s'" % " ".join(["$(location %s)" % part for part in parts]))
    for directory, labels in files.items():
        srcs += labels
        arguments.append(directory + "/")
        arguments += ["$(locations %s)" % label for label in labels]
    native.genrule(
        name = name,
        srcs = srcs,
        outs = [out],
        cmd = " ".join(["$(location //tools/dist:bundle)"] + arguments),
        # A sanitized build is not distributable, so wildcards skip it.
        target_compatible_with = select({
            "//tools/dist:sanitized": ["//tools/dist:incompatible"],
            "//conditions:default": [],
        }),
        tools = ["//tools/dist:bundle"],
        visibility = [
            "//:__pkg__",
            "//tests:__subpackages__",
        ],
    )
