package(
    default_testonly = True,
    default_visibility = ["//tests:__subpackages__"],
)

cc_library(
    name = "files",
    srcs = ["files.cc"],
    hdrs = ["files.h"],
    deps = ["@libs//:gtest"],
)

# For tests that run the solvemill binary.
cc_library(
    name = "shell",
    srcs = ["shell.cc"],
    hdrs = ["shell.h"],
    data = [
        "//:solvemill",
        "//examples",
        "//proto:schema",
        "@libs//:bin/protoc",
    ],
    deps = [
        ":files",
        "@libs//:absl",
        "@libs//:gtest",
    ],
)

cc_library(
    name = "messages",
    srcs = ["messages.cc"],
    hdrs = ["messages.h"],
    deps = [
        "//proto",
        "@libs//:absl",
    ],
)

cc_library(
    name = "faulty_calls",
    srcs = ["faulty_calls.cc"],
    hdrs = ["faulty_calls.h"],
    deps = ["//batch/io"],
)

cc_library(
    name = "vector_targets",
    hdrs = ["vector_targets.h"],
    deps = [
        "@libs//:gtest",
        "@libs//:highway",
    ],
)
