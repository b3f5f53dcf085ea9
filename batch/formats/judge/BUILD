# The online judge's text format.

package(default_visibility = [
    "//:front_ends",
    "//batch/formats:__pkg__",
])

cc_library(
    name = "judge",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//batch/core",
        "//batch/formats/base",
        "//batch/io",
        "//batch/problems",
        "//batch/problems/binding",
        "//batch/text",
        "@libs//:absl",
    ],
)
