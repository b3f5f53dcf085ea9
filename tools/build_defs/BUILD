exports_files(
    ["absl_mutex.cc"],
    visibility = ["@libs//:__pkg__"],
)
