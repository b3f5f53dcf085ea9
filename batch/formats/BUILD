# The format registry, and a run's input and output files.

load("//tools/build_defs:unity.bzl", "unity_sources")

package(default_visibility = [
    "//:front_ends",
    "//batch/jobs:__subpackages__",
])

cc_library(
    name = "formats",
    srcs = unity_sources(srcs = glob(["*.cc"])),
    hdrs = glob(["*.h"]),
    deps = [
        "//batch/core",
        "//batch/engine",
        "//batch/formats/arrow",
        "//batch/formats/base",
        "//batch/formats/columnar",
        "//batch/formats/csv",
        "//batch/formats/json",
        "//batch/formats/judge",
        "//batch/formats/rows",
        "//batch/formats/wire",
        "//batch/io",
        "//batch/problems",
        "//batch/text",
        "@libs//:absl",
    ],
)
