# JSON Lines and JSON documents.

load("//tools/build_defs:unity.bzl", "unity_sources")

package(default_visibility = [
    "//:front_ends",
    "//batch/formats:__subpackages__",
    "//batch/jobs:__subpackages__",
])

cc_library(
    name = "json",
    srcs = unity_sources(srcs = glob(["*.cc"])),
    hdrs = glob(["*.h"]),
    deps = [
        "//batch/core",
        "//batch/engine",
        "//batch/formats/base",
        "//batch/formats/rows",
        "//batch/problems",
        "//batch/text",
        "@libs//:absl",
    ],
)
