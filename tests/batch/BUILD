# Maps each test's name to its dependencies.
TESTS = {
    "encoding": [
        "//batch/formats/json",
        "//batch/formats/wire",
        "//batch/jobs/solve",
        "//tests/support:files",
        "//tests/support:messages",
        "//tests/support:vector_targets",
    ],
    "engine": [
        "//batch/engine",
        "//tests/support:vector_targets",
    ],
    "faults": [
        "//batch/jobs/solve",
        "//batch/jobs:convert",
        "//batch/jobs:stats",
        "//tests/support:faulty_calls",
        "//tests/support:files",
        "//tests/support:messages",
    ],
    "files": [
        "//batch/io",
        "//tests/support:faulty_calls",
        "//tests/support:files",
    ],
    "formats": [
        "//batch/formats/csv",
        "//batch/jobs:convert",
        "//tests/support:faulty_calls",
        "//tests/support:files",
        "//tests/support:messages",
    ],
    "new_problem": [
        "//batch/jobs/check",
        "//batch/jobs/generate",
        "//batch/jobs/show",
        "//batch/jobs/solve",
        "//batch/jobs:convert",
        "//batch/jobs:stats",
        "//tests/support:files",
    ],
    "pipeline": [
        "//batch/io",
        "//batch/pipeline",
    ],
    "problems": [
        "//batch/problems",
        "//proto",
        "//tests/support:files",
    ],
    "reply": ["//batch/jobs/check"],
    "tables": [
        "//batch/engine",
        "//batch/io",
        "//batch/tables",
        "//tests/reference:puzzle",
        "//tests/support:faulty_calls",
        "//tests/support:files",
        "@libs//:tbb",
    ],
}

[
    cc_test(
        name = name + "_test",
        srcs = [name + "_test.cc"],
        data = glob(["golden/*"]) if name == "tables" else [],
        linkopts = ["-ldl"],
        deps = deps + ["@libs//:gtest"],
    )
    for name, deps in TESTS.items()
]
