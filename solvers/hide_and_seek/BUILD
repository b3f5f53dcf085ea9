cc_library(
    name = "instance",
    hdrs = ["instance.h"],
    visibility = ["//:engine_users"],
)

cc_library(
    name = "solver",
    srcs = [
        "plan.h",
        "solve_many.cc",
        "solver.cc",
    ],
    hdrs = ["solver.h"],
    visibility = ["//:engine_users"],
    deps = [
        ":instance",
        "@libs//:absl",
        "@libs//:highway",
    ],
)

cc_library(
    name = "replay",
    srcs = ["replay.cc"],
    hdrs = ["replay.h"],
    visibility = ["//:engine_users"],
    deps = [
        ":instance",
        "//solvers/replay",
        "@libs//:absl",
    ],
)
