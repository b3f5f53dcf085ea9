cc_test(
    name = "dist_test",
    size = "small",
    srcs = ["dist_test.cc"],
    data = ["//:dist"],
    deps = [
        "//batch/core",
        "//tests/support:shell",
        "@libs//:gtest",
    ],
)
