# Single-module jobs. Each larger job has a subdirectory.

package(default_visibility = [
    "//:front_ends",
    "//batch/jobs:__subpackages__",
])

cc_library(
    name = "cases",
    srcs = ["cases.cc"],
    hdrs = ["cases.h"],
    deps = [
        "//batch/core",
        "//batch/engine",
        "//batch/formats",
        "//batch/io",
        "//batch/pipeline",
        "//batch/problems",
        "//batch/tables",
        "@libs//:absl",
        "@libs//:re2",
    ],
)

cc_library(
    name = "convert",
    srcs = ["convert.cc"],
    hdrs = ["convert.h"],
    deps = [
        "//batch/core",
        "//batch/engine",
        "//batch/formats",
        "//batch/formats/wire",
        "//batch/pipeline",
        "//batch/problems",
        "@libs//:absl",
    ],
)

cc_library(
    name = "stats",
    srcs = ["stats.cc"],
    hdrs = ["stats.h"],
    deps = [
        "//batch/core",
        "//batch/engine",
        "//batch/formats",
        "//batch/pipeline",
        "@libs//:absl",
    ],
)
