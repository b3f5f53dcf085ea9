load(":precompiled_header.bzl", "precompiled_header")

package(default_visibility = ["@libs//:__pkg__"])

# Comes with @libs//:absl. The variants repeat the optimization levels that
# .bazelrc sets by file.
precompiled_header(
    name = "common",
    src = "common.h",
    hdrs = [
        "extern_format.h",
        "@libs//:absl_headers",
    ],
    variants = select({
        "//tools/dist:sanitized": {
            "default": [],
            "hot_loops": ["-O1"],
        },
        "//conditions:default": {"default": []},
    }),
)

# Comes with @libs//:gtest.
precompiled_header(
    name = "testing",
    src = "testing.h",
    hdrs = [
        "common.h",
        "extern_format.h",
        "@libs//:absl_headers",
        "@libs//:gtest_headers",
    ],
    variants = {"default": [
        "-O0",
        "-U_FORTIFY_SOURCE",
    ]},
)
