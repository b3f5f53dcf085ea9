# The interfaces that bind a solver to the engine.

load("//tools/build_defs:unity.bzl", "unity_sources")

package(default_visibility = [
    "//:front_ends",
    "//batch/engine:__subpackages__",
    "//batch/formats:__subpackages__",
    "//batch/jobs:__subpackages__",
    "//batch/problems:__subpackages__",
])

cc_library(
    name = "binding",
    srcs = unity_sources(srcs = glob(["*.cc"])),
    hdrs = glob(["*.h"]),
    deps = [
        "//batch/core",
        "//batch/text",
        "//solvers/parallel",
        "@libs//:absl",
    ],
)
