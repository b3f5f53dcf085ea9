package(default_visibility = [
    "//:__pkg__",
    "//api:__pkg__",
    "//python:__pkg__",
])

exports_files(["bundle"])

# Licenses of GCC's runtime and header-only libraries. The others come from their conda packages.
filegroup(
    name = "licenses",
    srcs = glob(["licenses/*.txt"]),
)

config_setting(
    name = "sanitized",
    values = {"linkopt": "-fsanitize=address,undefined"},
    visibility = ["//visibility:public"],
)

# Replaces @platforms//:incompatible, whose repository needs a download.
constraint_setting(name = "compatibility")

constraint_value(
    name = "incompatible",
    constraint_setting = ":compatibility",
)
