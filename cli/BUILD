load("//tools/build_defs:unity.bzl", "unity_sources")

cc_library(
    name = "main",
    srcs = ["main.cc"],
    visibility = ["//:__pkg__"],
    deps = [":cli"],
    alwayslink = True,
)

cc_library(
    name = "cli",
    srcs = unity_sources(srcs = glob(
        ["*.cc"],
        exclude = ["main.cc"],
    )),
    hdrs = glob(["*.h"]),
    visibility = ["//bench:__subpackages__"],
    deps = [
        "//batch/core",
        "//batch/engine",
        "//batch/formats",
        "//batch/formats/json",
        "//batch/io",
        "//batch/jobs:cases",
        "//batch/jobs:convert",
        "//batch/jobs:stats",
        "//batch/jobs/check",
        "//batch/jobs/generate",
        "//batch/jobs/show",
        "//batch/jobs/solve",
        "//batch/jobs/stress",
        "//batch/pipeline",
        "//batch/problems",
        "//batch/problems/binding",
        "//batch/problems/puzzle",
        "//batch/tables",
        "//batch/text",
        "//solvers/parallel",
        "@libs//:absl",
    ],
)
