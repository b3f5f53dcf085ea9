# The binding of the sliding puzzle.

load("//tools/build_defs:proto.bzl", "cc_proto")
load("//tools/build_defs:unity.bzl", "unity_sources")

package(default_visibility = [
    "//:front_ends",
    "//batch/problems:__pkg__",
])

cc_proto(
    name = "checkpoint",
    srcs = ["checkpoint.proto"],
)

cc_library(
    name = "puzzle",
    srcs = unity_sources(srcs = glob(["*.cc"])),
    hdrs = glob(["*.h"]),
    implementation_deps = [
        ":checkpoint",
        "//batch/io",
    ],
    deps = [
        "//batch/core",
        "//batch/problems/binding",
        "//batch/tables",
        "//batch/text",
        "//solvers/puzzle:instance",
        "//solvers/puzzle:replay",
        "//solvers/puzzle:solver",
        "//solvers/replay",
        "@libs//:absl",
    ],
)
