# Generates random instances from a seed.

load("//tools/build_defs:unity.bzl", "unity_sources")

package(default_visibility = ["//:front_ends"])

cc_library(
    name = "generate",
    srcs = unity_sources(srcs = glob(["*.cc"])),
    hdrs = glob(["*.h"]),
    deps = [
        "//batch/core",
        "//batch/engine",
        "//batch/formats",
        "//batch/formats/base",
        "//batch/formats/rows",
        "//batch/jobs:cases",
        "//batch/pipeline",
        "//batch/problems",
        "//batch/problems/binding",
        "//batch/tables",
        "@libs//:absl",
    ],
)
