# Solves batches, and summarizes their results.

package(default_visibility = [
    "//:front_ends",
    "//batch/formats:__subpackages__",
    "//batch/jobs:__subpackages__",
    "//batch/pipeline:__subpackages__",
])

cc_library(
    name = "engine",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    implementation_deps = [
        "@libs//:highway",
        "@libs//:tbb",
    ],
    deps = [
        "//batch/core",
        "//batch/problems",
        "//batch/problems/binding",
        "//batch/tables",
        "//solvers/parallel",
        "@libs//:absl",
    ],
)
