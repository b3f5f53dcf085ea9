workspace(name = "solvemill")

load("//tools/build_defs:libraries.bzl", "pinned_libraries")

# Bazel's built-in packages load these three, and would download them.
local_repository(
    name = "bazel_skylib",
    path = "tools/bazel_skylib",
)

local_repository(
    name = "rules_cc",
    path = "tools/rules_cc",
)

local_repository(
    name = "rules_python",
    path = "tools/rules_python",
)

pinned_libraries(name = "libs")
