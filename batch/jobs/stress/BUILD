# Runs a user's program on test cases, and shrinks a failing case.

package(default_visibility = ["//:front_ends"])

cc_library(
    name = "stress",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    implementation_deps = ["@libs//:tbb"],
    deps = [
        "//batch/core",
        "//batch/formats",
        "//batch/io",
        "//batch/jobs:cases",
        "//batch/jobs/show",
        "//batch/pipeline",
        "//batch/problems",
        "//batch/tables",
        "@libs//:absl",
    ],
)
