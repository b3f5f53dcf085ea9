cc_test(
    name = "hide_and_seek_test",
    size = "small",
    srcs = ["hide_and_seek_test.cc"],
    deps = [
        "//solvers/hide_and_seek:instance",
        "//solvers/hide_and_seek:solver",
        "//tests/reference:hide_and_seek",
        "@libs//:absl",
        "@libs//:gtest",
        "@libs//:highway",
    ],
)
