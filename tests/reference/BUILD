# Unoptimized solvers: the tests' oracles and the benchmark's baselines.
package(default_visibility = [
    "//bench:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "hide_and_seek",
    srcs = ["hide_and_seek.cc"],
    hdrs = ["hide_and_seek.h"],
    deps = ["@libs//:absl"],
)

cc_library(
    name = "sharks",
    srcs = ["sharks.cc"],
    hdrs = ["sharks.h"],
    deps = [
        "//solvers/sharks:instance",
        "@libs//:absl",
    ],
)

cc_library(
    name = "puzzle",
    srcs = ["puzzle.cc"],
    hdrs = ["puzzle.h"],
    deps = [
        "//solvers/puzzle:instance",
        "//solvers/puzzle:solver",
        "@libs//:absl",
    ],
)
