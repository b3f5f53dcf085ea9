# Interprets named columns and their cells, independently of the file format.

load("//tools/build_defs:unity.bzl", "unity_sources")

package(default_visibility = [
    "//:front_ends",
    "//batch/formats:__subpackages__",
    "//batch/jobs:__subpackages__",
])

cc_library(
    name = "rows",
    srcs = unity_sources(srcs = glob(["*.cc"])),
    hdrs = glob(
        ["*.h"],
        exclude = ["column_type.h"],
    ),
    deps = [
        ":column_type",
        "//batch/core",
        "//batch/io",
        "//batch/problems",
        "//batch/problems/binding",
        "//batch/text",
        "@libs//:absl",
        "@libs//:re2",
    ],
)

# A separate target, because libsolvemill_arrow.so needs nothing else from this package.
cc_library(
    name = "column_type",
    hdrs = ["column_type.h"],
    deps = ["@libs//:absl"],
)
