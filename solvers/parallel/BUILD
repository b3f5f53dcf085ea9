# Deadlines and parallel loops for the solvers, on oneTBB.

package(default_visibility = [
    "//:engine_users",
    "//solvers:__subpackages__",
])

cc_library(
    name = "parallel",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "@libs//:absl",
        "@libs//:tbb",
    ],
)
