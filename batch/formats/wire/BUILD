# Protobuf's formats: binpb, delimited and txtpb.

load("//tools/build_defs:unity.bzl", "unity_sources")

package(default_visibility = [
    "//:front_ends",
    "//batch/formats:__pkg__",
    "//batch/jobs:__pkg__",
])

cc_library(
    name = "wire",
    srcs = unity_sources(srcs = glob(["*.cc"])),
    hdrs = glob(["*.h"]),
    implementation_deps = [
        "//proto",
        "@libs//:highway",
        "@libs//:protobuf",
    ],
    deps = [
        "//batch/core",
        "//batch/engine",
        "//batch/formats/base",
        "//batch/problems",
        "//batch/text",
        "@libs//:absl",
    ],
)
