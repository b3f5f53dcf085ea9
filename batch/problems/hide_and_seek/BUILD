# The binding of hide and seek.

package(default_visibility = [
    "//:front_ends",
    "//batch/problems:__pkg__",
])

cc_library(
    name = "hide_and_seek",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//batch/core",
        "//batch/problems/binding",
        "//solvers/hide_and_seek:instance",
        "//solvers/hide_and_seek:replay",
        "//solvers/hide_and_seek:solver",
        "//solvers/replay",
        "@libs//:absl",
    ],
)
