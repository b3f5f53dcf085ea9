load("//tools/build_defs:proto.bzl", "cc_proto")

SCHEMA = [
    "instance.proto",
    "result.proto",
]

filegroup(
    name = "schema",
    srcs = SCHEMA,
    visibility = ["//visibility:public"],
)

cc_proto(
    name = "proto",
    srcs = SCHEMA,
    visibility = [
        "//batch:__subpackages__",
        "//bench:__subpackages__",
        "//tests:__subpackages__",
    ],
)
