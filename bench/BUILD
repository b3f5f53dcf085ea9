cc_binary(
    name = "puzzles",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    deps = [
        "//batch/core",
        "//batch/pipeline",
        "//batch/problems/binding",
        "//batch/problems/puzzle",
        "//batch/tables",
        "//solvers/parallel",
        "//solvers/puzzle:solver",
        "//tests/reference:puzzle",
        "@libs//:absl",
    ],
)

cc_binary(
    name = "bench",
    testonly = True,
    deps = ["//bench/throughput:main"],
)
