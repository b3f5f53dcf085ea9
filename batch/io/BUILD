# Byte-level I/O: files, compression and atomic output.

load("//tools/build_defs:unity.bzl", "unity_sources")

package(default_visibility = [
    "//:front_ends",
    "//batch/formats:__subpackages__",
    "//batch/jobs:__subpackages__",
    "//batch/problems/puzzle:__pkg__",
    "//batch/tables:__subpackages__",
])

cc_library(
    name = "io",
    srcs = unity_sources(srcs = glob(["*.cc"])),
    hdrs = glob(["*.h"]),
    implementation_deps = [
        "//solvers/parallel",
        "@libs//:simdutf",
        "@libs//:zlib",
        "@libs//:zstd",
    ],
    deps = [
        "//batch/core",
        "@libs//:absl",
    ],
)
