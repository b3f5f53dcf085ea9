load(":prefix.bzl", "PREFIX")

package(default_visibility = ["//visibility:public"])

exports_files([
    "bin/patchelf",
    "bin/protoc",
])

cc_library(
    name = "environment",
    includes = ["include"],
    linkopts = [
        "-L" + PREFIX + "/lib",
        "-Wl,-rpath," + PREFIX + "/lib",
        "-pthread",
    ],
    visibility = ["//visibility:private"],
)

_ABSEIL_PARTS = [
    "base",
    "city",
    "cord",
    "cord_internal",
    "cordz_info",
    "crc32c",
    "hash",
    "hashtablez_sampler",
    "int128",
    "kernel_timeout_internal",
    "log_globals",
    "log_internal_check_op",
    "log_internal_conditions",
    "log_internal_message",
    "log_internal_nullguard",
    "raw_hash_set",
    "raw_logging_internal",
    "spinlock_wait",
    "status",
    "statusor",
    "str_format_internal",
    "strings",
    "strings_internal",
    "synchronization",
    "throw_delegate",
    "time",
]

# Name: (headers, shared libraries, dependencies).
_LIBRARIES = {
    "absl": (
        ["absl/**"],
        ["absl_" + part for part in _ABSEIL_PARTS],
        ["@//tools/precompiled:common"],
    ),
    "arrow": (
        [
            "arrow/**",
            "parquet/**",
        ],
        [
            "parquet",
            "arrow",
        ],
        [],
    ),
    "crc32c": (
        ["crc32c/**"],
        ["crc32c"],
        [],
    ),
    "json": (
        ["nlohmann/**"],
        [],
        [],
    ),
    "gtest": (
        [
            "gmock/**",
            "gtest/**",
        ],
        [
            "gmock_main",
            "gmock",
            "gtest",
        ],
        [
            ":absl",
            "@//tools/precompiled:testing",
        ],
    ),
    "highway": (
        ["hwy/**"],
        ["hwy"],
        [],
    ),
    "protobuf": (
        [
            "google/protobuf/**",
            "utf8_*.h",
        ],
        [
            "protobuf",
            "utf8_validity",
        ],
        [":absl"],
    ),
    "re2": (
        ["re2/**"],
        ["re2"],
        [":absl"],
    ),
    "simdutf": (
        [
            "simdutf.h",
            "simdutf/**",
        ],
        ["simdutf"],
        [],
    ),
    "tbb": (
        [
            "oneapi/**",
            "tbb/**",
        ],
        ["tbb"],
        [],
    ),
    "zlib": (
        [
            "zconf.h",
            "zlib.h",
        ],
        ["z"],
        [],
    ),
    "zstd": (
        ["zstd*.h"],
        ["zstd"],
        [],
    ),
}

[
    filegroup(
        name = name + "_headers",
        srcs = glob(["include/" + pattern for pattern in headers]),
    )
    for name, (headers, _, _) in _LIBRARIES.items()
]

[
    cc_library(
        name = name,
        srcs = ["@//tools/build_defs:absl_mutex.cc"] if name == "absl" else [],
        hdrs = [name + "_headers"],
        linkopts = ["-l" + library for library in libraries],
        deps = deps + [":environment"],
    )
    for name, (_, libraries, deps) in _LIBRARIES.items()
]
