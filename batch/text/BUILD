# Parsing and formatting of tokens, numbers, boards and escape sequences.

package(default_visibility = ["//:engine_users"])

cc_library(
    name = "text",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//batch/core",
        "@libs//:absl",
    ],
)
