# Solves files, and resumes interrupted runs.

load("//tools/build_defs:unity.bzl", "unity_sources")

package(default_visibility = ["//:front_ends"])

cc_library(
    name = "solve",
    srcs = unity_sources(srcs = glob(["*.cc"])),
    hdrs = glob(["*.h"]),
    implementation_deps = [
        "//batch/jobs:stats",
        "//batch/text",
        "//solvers/parallel",
        "@libs//:tbb",
    ],
    deps = [
        "//batch/core",
        "//batch/engine",
        "//batch/formats",
        "//batch/formats/base",
        "//batch/formats/json",
        "//batch/io",
        "//batch/pipeline",
        "@libs//:absl",
    ],
)
