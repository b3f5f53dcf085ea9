# Runs a source, the engine and a sink on many threads, preserving row order.

load("//tools/build_defs:unity.bzl", "unity_sources")

package(default_visibility = [
    "//:front_ends",
    "//batch/jobs:__subpackages__",
])

cc_library(
    name = "pipeline",
    srcs = unity_sources(srcs = glob(["*.cc"])),
    hdrs = glob(["*.h"]),
    implementation_deps = ["@libs//:tbb"],
    deps = [
        "//batch/core",
        "//batch/engine",
        "//solvers/parallel",
        "@libs//:absl",
    ],
)
