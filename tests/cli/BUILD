# End-to-end tests of the solvemill binary.

# Maps each test's name to its additional dependencies.
TESTS = {
    "binding": ["@libs//:re2"],
    "check": [],
    "columns": [],
    "generate": [
        "//solvers/hide_and_seek:solver",
        "@libs//:re2",
    ],
    "limits": ["//tests/support:messages"],
    "long_runs": ["//tests/support:messages"],
    "output_files": [],
    "pages": [],
    "scores": [],
    "show": [],
    "solve": ["//tests/support:messages"],
    "stress": [],
}

[
    cc_test(
        name = name + "_test",
        srcs = [name + "_test.cc"],
        data = ["//docs"] if name == "pages" else [],
        deps = deps + [
            "//tests/support:shell",
            "@libs//:absl",
            "@libs//:gtest",
        ],
    )
    for name, deps in TESTS.items()
]

cc_binary(
    name = "contestant",
    testonly = True,
    srcs = ["contestant.cc"],
)

# Its searches take seconds. Under the sanitizers, unit tests cover the same code.
cc_test(
    name = "checkpoints_test",
    srcs = ["checkpoints_test.cc"],
    tags = ["no_sanitizers"],
    deps = [
        "//tests/support:shell",
        "@libs//:absl",
        "@libs//:gtest",
    ],
)

# Starts thousands of processes. Under the sanitizers, stress_test covers `stress`.
cc_test(
    name = "wrong_programs_test",
    srcs = ["wrong_programs_test.cc"],
    data = [":contestant"],
    tags = ["no_sanitizers"],
    deps = [
        "//tests/support:shell",
        "@libs//:absl",
        "@libs//:gtest",
    ],
)

# Too slow for every run: tools/bazel test //tests/cli:offsets_test
cc_test(
    name = "offsets_test",
    size = "large",
    srcs = ["offsets_test.cc"],
    tags = ["manual"],
    deps = [
        "//proto",
        "//tests/support:shell",
        "@libs//:gtest",
    ],
)
