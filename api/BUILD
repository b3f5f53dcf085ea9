# The C library.

load("//tools/build_defs:unity.bzl", "unity_sources")
load("//tools/dist:bundle.bzl", "bundle")

LAYERS = [
    "//batch/core",
    "//batch/engine",
    "//batch/formats",
    "//batch/formats/arrow",
    "//batch/formats/base",
    "//batch/formats/json",
    "//batch/formats/rows",
    "//batch/formats/wire",
    "//batch/io",
    "//batch/jobs/check",
    "//batch/jobs/generate",
    "//batch/pipeline",
    "//batch/problems",
    "//batch/problems/puzzle",
    "//batch/tables",
    "//solvers/parallel",
    "//solvers/puzzle:solver",
    "@libs//:absl",
]

cc_library(
    name = "api",
    srcs = unity_sources(srcs = glob(["*.cc"])),
    hdrs = glob([
        "*.h",
        "*.hpp",
    ]),
    visibility = ["//:front_ends"],
    deps = LAYERS,
    alwayslink = True,
)

cc_binary(
    name = "libsolvemill.so",
    linkopts = [
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,--no-undefined",
        "-Wl,-soname,libsolvemill.so",
        # The library's thread-local variables and fork handler must outlive dlclose().
        "-Wl,-z,nodelete",
    ],
    linkshared = True,
    visibility = ["//python:__pkg__"],
    deps = [
        "exports.lds",
        ":api",
    ],
)

[genrule(
    name = "fill_" + name,
    srcs = [
        name + ".in",
        "//batch/core:version.h",
    ],
    outs = [name],
    cmd = """
        version=$$(sed -n 's/.*kVersion = "\\(.*\\)".*/\\1/p' $(location //batch/core:version.h))
        sed "s/@VERSION@/$$version/" $(location %s.in) > $@
    """ % name,
) for name in [
    "solvemill.pc",
    "solvemill-config-version.cmake",
]]

# The C library's part of //:dist.
bundle(
    name = "bundle",
    out = "library.tar.gz",
    binary = ":libsolvemill.so",
    binary_directory = "lib",
    files = {
        "include": [
            "solvemill.h",
            "solvemill.hpp",
        ],
        "lib/cmake/solvemill": [
            "solvemill-config.cmake",
            "solvemill-config-version.cmake",
        ],
        "lib/pkgconfig": ["solvemill.pc"],
    },
    isolated = True,
    library_directory = "lib/solvemill",
    license_directory = "share/solvemill/licenses",
)
