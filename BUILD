load("//tools/dist:bundle.bzl", "bundle")

ARROW_MODULE = "//batch/formats/libarrow:libsolvemill_arrow.so"

exports_files(["LICENSE"])

# The packages that may depend on the C++ libraries, which are not a public API.
package_group(
    name = "engine_users",
    packages = [
        "//api/...",
        "//batch/...",
        "//bench/...",
        "//cli/...",
        "//python/...",
        "//tests/...",
    ],
)

# The packages that may depend on every layer of batch/.
package_group(
    name = "front_ends",
    packages = [
        "//api/...",
        "//bench/...",
        "//cli/...",
        "//python/...",
        "//tests/...",
    ],
)

cc_binary(
    name = "solvemill",
    data = [ARROW_MODULE],
    linkopts = ["-Wl,-rpath,$$ORIGIN/batch/formats/libarrow"],
    visibility = ["//visibility:public"],
    deps = ["//cli:main"],
)

# A relocatable tarball that needs neither the build environment nor a checkout.
bundle(
    name = "dist",
    out = "solvemill.tar.gz",
    binary = ":solvemill",
    binary_directory = "bin",
    files = {
        "share/solvemill": ["//python:solvemill/spark_job.py"],
        "share/solvemill/proto": ["//proto:schema"],
    },
    library_directory = "lib/solvemill",
    license_directory = "share/solvemill/licenses",
    modules = [ARROW_MODULE],
    parts = ["//api:bundle"],
)
