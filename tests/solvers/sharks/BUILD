cc_test(
    name = "sharks_test",
    size = "small",
    srcs = ["sharks_test.cc"],
    deps = [
        "//solvers/sharks:instance",
        "//solvers/sharks:solver",
        "//tests/reference:sharks",
        "@libs//:absl",
        "@libs//:gtest",
    ],
)
