cc_test(
    name = "api_test",
    srcs = ["api_test.cc"],
    deps = [
        "//api",
        "//tests/support:messages",
        "//tests/support:shell",
        "@libs//:gtest",
    ],
)
