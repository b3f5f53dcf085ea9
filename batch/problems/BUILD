# The problem registry.

package(default_visibility = [
    "//:front_ends",
    "//batch/engine:__subpackages__",
    "//batch/formats:__subpackages__",
    "//batch/jobs:__subpackages__",
])

cc_library(
    name = "problems",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//batch/core",
        "//batch/problems/binding",
        "//batch/problems/hide_and_seek",
        "//batch/problems/puzzle",
        "//batch/problems/sharks",
        "@libs//:absl",
    ],
)
