# CSV and TSV.

package(default_visibility = [
    "//:front_ends",
    "//batch/formats:__pkg__",
])

cc_library(
    name = "csv",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//batch/core",
        "//batch/formats/arrow",
        "//batch/formats/base",
        "//batch/formats/libarrow",
        "//batch/formats/rows",
        "//batch/problems",
        "//batch/text",
        "@libs//:absl",
    ],
)
