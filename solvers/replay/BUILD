cc_library(
    name = "replay",
    srcs = ["replay.cc"],
    hdrs = ["replay.h"],
    visibility = [
        "//:engine_users",
        "//solvers:__subpackages__",
    ],
    deps = ["@libs//:absl"],
)
