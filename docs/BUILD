# The pages whose commands the tests run, and the images that those commands write.
filegroup(
    name = "docs",
    srcs = glob([
        "*.md",
        "images/*.svg",
    ]),
    visibility = ["//tests:__subpackages__"],
)
