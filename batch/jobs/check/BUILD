# Grades submitted answers.

load("//tools/build_defs:unity.bzl", "unity_sources")

package(default_visibility = ["//:front_ends"])

cc_library(
    name = "check",
    srcs = unity_sources(srcs = glob(["*.cc"])),
    hdrs = glob(["*.h"]),
    deps = [
        "//batch/core",
        "//batch/engine",
        "//batch/formats",
        "//batch/formats/base",
        "//batch/formats/json",
        "//batch/io",
        "//batch/pipeline",
        "//batch/problems",
        "//batch/problems/binding",
        "//batch/tables",
        "//batch/text",
        "//solvers/parallel",
        "//solvers/replay",
        "@libs//:absl",
        "@libs//:re2",
    ],
)
