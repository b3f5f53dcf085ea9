# The interfaces and shared code that each format builds on.

package(default_visibility = [
    "//:front_ends",
    "//batch/formats:__subpackages__",
    "//batch/jobs:__subpackages__",
])

cc_library(
    name = "base",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//batch/core",
        "//batch/engine",
        "//batch/formats/rows",
        "//batch/io",
        "//batch/problems",
        "//batch/problems/binding",
        "@libs//:absl",
    ],
)
