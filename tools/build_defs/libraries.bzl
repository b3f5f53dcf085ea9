"""Exposes the libraries of the pinned environment as @libs//:NAME."""

def _pinned_libraries_impl(ctx):
    prefix = ctx.os.environ.get("SOLVEMILL_BUILD_PREFIX")
    if not prefix:
        fail("Run Bazel as tools/bazel, which installs the compiler and libraries.")
    ctx.symlink(prefix + "/include", "include")
    for program in ["patchelf", "protoc"]:
        ctx.symlink(prefix + "/bin/" + program, "bin/" + program)
    ctx.file("prefix.bzl", "PREFIX = %r\n" % prefix)
    ctx.symlink(ctx.attr._build_file, "BUILD")

pinned_libraries = repository_rule(
    implementation = _pinned_libraries_impl,
    attrs = {"_build_file": attr.label(default = "//tools/build_defs:libraries.BUILD")},
    environ = ["SOLVEMILL_BUILD_PREFIX"],
)
