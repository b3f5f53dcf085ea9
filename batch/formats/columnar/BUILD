# Parquet, and Arrow IPC files and streams.

package(default_visibility = [
    "//:front_ends",
    "//batch/formats:__pkg__",
])

cc_library(
    name = "columnar",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//batch/core",
        "//batch/formats/arrow",
        "//batch/formats/base",
        "//batch/formats/libarrow",
        "//batch/formats/rows",
        "//batch/io",
        "//batch/problems",
        "@libs//:absl",
    ],
)
