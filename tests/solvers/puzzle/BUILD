cc_library(
    name = "harness",
    testonly = True,
    srcs = ["harness.cc"],
    hdrs = ["harness.h"],
    deps = [
        "//batch/core",
        "//batch/engine",
        "//batch/problems",
        "//batch/problems/binding",
        "//batch/problems/puzzle",
        "//batch/tables",
        "//solvers/puzzle:instance",
        "//solvers/puzzle:solver",
        "//tests/reference:puzzle",
        "@libs//:gtest",
    ],
)

cc_test(
    name = "puzzle_test",
    size = "small",
    srcs = ["puzzle_test.cc"],
    deps = [
        ":harness",
        "//batch/problems/puzzle",
        "//solvers/puzzle:solver",
        "//tests/reference:puzzle",
        "@libs//:gtest",
        "@libs//:highway",
    ],
)

cc_test(
    name = "search_test",
    srcs = ["search_test.cc"],
    deps = [
        ":harness",
        "//batch/pipeline",
        "//batch/problems/puzzle",
        "//solvers/puzzle:solver",
        "//tests/reference:puzzle",
        "@libs//:gtest",
    ],
)

# Needs 2 GiB of disk and of memory. Under the sanitizers it would take an hour.
cc_test(
    name = "large_tables_test",
    size = "large",
    srcs = ["large_tables_test.cc"],
    tags = ["no_sanitizers"],
    deps = [
        ":harness",
        "//batch/core",
        "//batch/tables",
        "//solvers/puzzle:solver",
        "//tests/reference:puzzle",
        "@libs//:gtest",
    ],
)
