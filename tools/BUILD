filegroup(
    name = "scripts",
    srcs = [
        "bazel",
        "environment",
        "environments/bazel.txt",
        "environments/build.txt",
        "environments/lint.txt",
        "tidy",
    ],
    visibility = ["//tests/tools:__pkg__"],
)
