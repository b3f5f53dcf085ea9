cc_library(
    name = "instance",
    hdrs = ["instance.h"],
    visibility = ["//:engine_users"],
)

cc_library(
    name = "direction",
    srcs = ["direction.cc"],
    hdrs = ["direction.h"],
    deps = [
        ":instance",
        "@libs//:absl",
        "@libs//:highway",
    ],
)

cc_library(
    name = "eviction",
    hdrs = ["eviction.h"],
)

cc_library(
    name = "validate",
    srcs = ["validate.cc"],
    hdrs = ["validate.h"],
    visibility = ["//:engine_users"],
    deps = [
        ":direction",
        ":instance",
        "@libs//:absl",
    ],
)

cc_library(
    name = "sea",
    srcs = ["sea.cc"],
    hdrs = ["sea.h"],
    deps = [
        ":direction",
        ":eviction",
        ":instance",
        "@libs//:absl",
        "@libs//:highway",
    ],
)

cc_library(
    name = "solver",
    srcs = [
        "repeat_detector.h",
        "sleepers.h",
        "solver.cc",
    ],
    hdrs = ["solver.h"],
    visibility = ["//:engine_users"],
    deps = [
        ":eviction",
        ":instance",
        ":sea",
        ":validate",
        "//solvers/parallel:deadline",
        "@libs//:absl",
    ],
)

cc_library(
    name = "snapshot",
    srcs = ["snapshot.cc"],
    hdrs = ["snapshot.h"],
    visibility = ["//:engine_users"],
    deps = [
        ":eviction",
        ":instance",
        ":sea",
        ":validate",
    ],
)

cc_library(
    name = "replay",
    srcs = ["replay.cc"],
    hdrs = ["replay.h"],
    visibility = ["//:engine_users"],
    deps = [
        ":eviction",
        "//solvers/replay",
        "@libs//:absl",
    ],
)
