# The sliding puzzle. Its replay must share no code with its solver.

package(default_visibility = ["//:engine_users"])

cc_library(
    name = "instance",
    hdrs = ["instance.h"],
)

cc_library(
    name = "solver",
    srcs = glob(
        ["**/*.cc"],
        exclude = ["replay.cc"],
    ),
    hdrs = glob(
        ["**/*.h"],
        exclude = [
            "instance.h",
            "replay.h",
        ],
    ),
    deps = [
        ":instance",
        "//solvers/parallel",
        "@libs//:absl",
        "@libs//:highway",
    ],
)

cc_library(
    name = "replay",
    srcs = ["replay.cc"],
    hdrs = ["replay.h"],
    deps = [
        ":instance",
        "//solvers/replay",
        "@libs//:absl",
    ],
)
