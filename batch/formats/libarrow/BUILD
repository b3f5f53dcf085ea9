# The interface to Apache Arrow's C++ libraries, which are loaded on demand.

load("//tools/build_defs:unity.bzl", "unity_sources")

package(default_visibility = ["//batch/formats:__subpackages__"])

cc_library(
    name = "libarrow",
    srcs = ["library.cc"],
    hdrs = ["library.h"],
    linkopts = ["-ldl"],
    deps = [
        "//batch/formats/rows:column_type",
        "@libs//:absl",
    ],
)

# The only target that links Arrow's C++ libraries.
cc_binary(
    name = "libsolvemill_arrow.so",
    srcs = unity_sources(srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["library.cc"],
    )),
    linkopts = ["-Wl,--no-undefined"],
    linkshared = True,
    visibility = [
        "//:__pkg__",
        "//bench:__subpackages__",
        "//tests/fuzz:__pkg__",
    ],
    deps = [
        "//batch/formats/rows:column_type",
        "@libs//:absl",
        "@libs//:arrow",
        "@libs//:json",
    ],
)
