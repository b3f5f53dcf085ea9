# In-memory tables, through Arrow's C data interface.

load("//tools/build_defs:unity.bzl", "unity_sources")

package(default_visibility = [
    "//:front_ends",
    "//batch/formats:__subpackages__",
])

cc_library(
    name = "arrow",
    srcs = unity_sources(srcs = glob(["*.cc"])),
    hdrs = glob(["*.h"]),
    implementation_deps = ["@libs//:tbb"],
    deps = [
        "//batch/core",
        "//batch/formats/base",
        "//batch/formats/rows",
        "//batch/formats/rows:column_type",
        "//batch/problems",
        "//batch/text",
        "@libs//:absl",
    ],
)
