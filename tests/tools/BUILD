[
    sh_test(
        name = script + "_test",
        size = "small",
        srcs = [script + "_test.sh"],
        data = ["//tools:scripts"],
    )
    for script in [
        "bazel",
        "environment",
        "tidy",
    ]
]

cc_test(
    name = "toolchain_test",
    size = "small",
    srcs = ["toolchain_test.cc"],
    deps = [
        "@libs//:absl",
        "@libs//:gtest",
    ],
)
