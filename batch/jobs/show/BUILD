# Renders one instance and its solution.

load("//tools/build_defs:unity.bzl", "unity_sources")

package(default_visibility = [
    "//:front_ends",
    "//batch/jobs/stress:__pkg__",
])

cc_library(
    name = "show",
    srcs = unity_sources(srcs = glob(["*.cc"])),
    hdrs = glob(["*.h"]),
    deps = [
        "//batch/core",
        "//batch/engine",
        "//batch/formats",
        "//batch/io",
        "//batch/pipeline",
        "//batch/problems",
        "//batch/problems/binding",
        "//batch/tables",
        "@libs//:absl",
    ],
)
