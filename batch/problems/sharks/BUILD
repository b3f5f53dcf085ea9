# The binding of the shark simulation.

package(default_visibility = [
    "//:front_ends",
    "//batch/problems:__pkg__",
])

cc_library(
    name = "sharks",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//batch/core",
        "//batch/problems/binding",
        "//solvers/sharks:instance",
        "//solvers/sharks:replay",
        "//solvers/sharks:solver",
        "@libs//:absl",
    ],
)
