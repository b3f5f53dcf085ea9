# Batch, the Source and Sink interfaces, and utilities shared by all layers.

load("//tools/build_defs:unity.bzl", "unity_sources")

package(default_visibility = ["//:engine_users"])

cc_library(
    name = "core",
    srcs = unity_sources(srcs = glob(["*.cc"])),
    hdrs = glob(["*.h"]),
    implementation_deps = [
        "//solvers/parallel",
        "@libs//:crc32c",
        "@libs//:highway",
        "@libs//:simdutf",
    ],
    deps = ["@libs//:absl"],
)

exports_files(
    ["version.h"],
    visibility = ["//api:__pkg__"],
)
