# The sliding puzzle's table files: naming, storage, verification and sharing.

package(default_visibility = [
    "//:front_ends",
    "//batch/engine:__subpackages__",
    "//batch/jobs:__subpackages__",
    "//batch/problems:__subpackages__",
])

cc_library(
    name = "tables",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//batch/core",
        "//batch/io",
        "//solvers/parallel",
        "//solvers/puzzle:solver",
        "@libs//:absl",
    ],
)
