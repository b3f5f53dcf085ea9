load("//tools/dist:bundle.bzl", "bundle")

exports_files(
    ["solvemill/spark_job.py"],
    visibility = ["//:__pkg__"],
)

cc_binary(
    name = "write_declarations",
    srcs = ["write_declarations.cc"],
    deps = [
        "//api",
        "//batch/core",
        "//batch/jobs/check",
        "//batch/problems",
        "@libs//:absl",
    ],
)

# The program is in `srcs`, since `tools` would recompile the engine in the exec configuration.
genrule(
    name = "declarations",
    srcs = [":write_declarations"],
    outs = ["generated/_declared.py"],
    cmd = "$(location :write_declarations) > $@",
)

# protoc derives a module's name from the .proto file's directory. Pickling requires the name under
# which the module is imported.
genrule(
    name = "messages",
    srcs = ["//proto:schema"],
    outs = [
        "proto/instance_pb2.py",
        "proto/instance_pb2.pyi",
        "proto/result_pb2.py",
        "proto/result_pb2.pyi",
    ],
    cmd = """
        $(location @libs//:bin/protoc) --python_out=$(RULEDIR) --pyi_out=$(RULEDIR) $(SRCS)
        sed -i -E "s/'proto[.]([a-z]+_pb2)'/'solvemill.\\1'/" $(OUTS)
    """,
    tools = ["@libs//:bin/protoc"],
)

# The files of the wheel, which backend/solvemill_backend.py zips.
bundle(
    name = "package",
    out = "package.tar.gz",
    binary = "//api:libsolvemill.so",
    binary_directory = "solvemill/lib",
    files = {
        "solvemill": glob(
            ["solvemill/*.py"],
        ) + [
            "solvemill/py.typed",
            ":messages",
            ":declarations",
        ],
    },
    isolated = True,
    library_directory = "solvemill/lib",
    license_directory = "licenses",
)
