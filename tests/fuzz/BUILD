package(default_testonly = True)

# Maps each fuzzer's name to its dependencies.
FUZZERS = {
    "arrow": [
        ":irregular_table",
        "//batch/formats/arrow",
    ],
    "csv": [
        ":reading",
        ":irregular_table",
        "//batch/formats/csv",
    ],
    "decoder": [
        "//batch/formats/wire",
        "//proto",
    ],
    "framing": [
        ":reading",
        "//batch/formats/wire",
        "//proto",
    ],
    "json": [
        ":reading",
        ":irregular_table",
        "//batch/formats/json",
    ],
    "judge": [
        ":reading",
        "//batch/formats/judge",
    ],
    "table": ["//batch/tables"],
}

cc_library(
    name = "reading",
    srcs = ["reading.cc"],
    hdrs = ["reading.h"],
    deps = [
        ":require",
        "//batch/formats",
        "//batch/formats/wire",
    ],
)

cc_library(
    name = "irregular_table",
    srcs = ["irregular_table.cc"],
    hdrs = ["irregular_table.h"],
    deps = [
        ":require",
        "//batch/core",
        "//batch/engine",
        "//tests/reference:hide_and_seek",
        "//tests/reference:puzzle",
        "//tests/reference:sharks",
    ],
)

cc_library(
    name = "require",
    hdrs = ["require.h"],
    deps = ["@libs//:absl"],
)

[
    cc_library(
        name = name,
        srcs = [name + "_fuzzer.cc"],
        deps = deps + [":require"],
        alwayslink = True,
    )
    for name, deps in FUZZERS.items()
]

# For tools/fuzz, which builds them with Clang.
[
    cc_binary(
        name = name + "_fuzzer",
        linkopts = ["-fsanitize=fuzzer"],
        tags = ["manual"],
        deps = [name],
    )
    for name in FUZZERS
]

# Replays each fuzzer's seeds and past failures as a regression test.
[
    cc_test(
        name = name + "_corpus_test",
        size = "small",
        args = ["$(rootpaths :%s_seeds)" % name],
        data = [name + "_seeds"],
        deps = [
            name,
            ":replay",
        ],
    )
    for name in FUZZERS
]

[
    filegroup(
        name = name + "_seeds",
        srcs = glob(["%s_corpus/*" % name]),
    )
    for name in FUZZERS
]

cc_library(
    name = "replay",
    srcs = ["replay.cc"],
    deps = [":require"],
    alwayslink = True,
)
