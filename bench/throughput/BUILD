package(
    default_testonly = True,
    default_visibility = ["//bench:__pkg__"],
)

cc_library(
    name = "main",
    srcs = [
        "comparison.cc",
        "comparison.h",
        "main.cc",
        "serial_fractions.cc",
        "serial_fractions.h",
        "typical_files.cc",
        "typical_files.h",
    ],
    data = [
        ":baseline",
        ":empty",
        ":sleep_workload",
        ":stages",
        "//:solvemill",
    ],
    deps = [
        "//batch/core",
        "@libs//:absl",
    ],
    alwayslink = True,
)

cc_binary(
    name = "baseline",
    srcs = ["baseline.cc"],
    deps = [
        "//batch/core",
        "//batch/engine",
        "//batch/formats",
        "//batch/formats/base",
        "//batch/jobs/solve",
        "//batch/problems",
        "//proto",
        "//tests/reference:hide_and_seek",
        "//tests/reference:puzzle",
        "//tests/reference:sharks",
    ],
)

cc_binary(
    name = "sleep_workload",
    srcs = ["sleep_workload.cc"],
    deps = [
        "//batch/engine",
        "//batch/pipeline",
        "//batch/problems",
        "//batch/problems/binding",
    ],
)

cc_binary(
    name = "stages",
    srcs = ["stages.cc"],
    data = ["//batch/formats/libarrow:libsolvemill_arrow.so"],
    linkopts = ["-Wl,-rpath,$$ORIGIN/../../batch/formats/libarrow"],
    deps = [
        "//batch/core",
        "//cli",
    ],
)

# An empty main() that loads the same shared libraries as //:solvemill.
cc_binary(
    name = "empty",
    srcs = ["empty.cc"],
    linkopts = [
        "-Wl,--no-as-needed",
        "-lprotobuf",
        "-lsimdutf",
        "-ltbb",
        "-lhwy",
        "-lcrc32c",
        "-lzstd",
        "-lz",
    ],
    deps = ["@libs//:protobuf"],
)
