"""Compiles .proto files with the pinned protoc."""

def cc_proto(name, srcs, **kwargs):
    """A cc_library of generated classes.

    Args:
      name: The library's name.
      srcs: The .proto files.
      **kwargs: Forwarded to the cc_library.
    """
    headers = [src.removesuffix(".proto") + ".pb.h" for src in srcs]
    sources = [src.removesuffix(".proto") + ".pb.cc" for src in srcs]
    native.genrule(
        name = name + "_sources",
        srcs = srcs,
        outs = headers + sources,
        cmd = "$(location @libs//:bin/protoc) --cpp_out=$(BINDIR) $(SRCS)",
        tools = ["@libs//:bin/protoc"],
    )
    native.cc_library(
        name = name,
        srcs = sources,
        hdrs = headers,
        copts = ["-w"],
        deps = ["@libs//:protobuf"],
        **kwargs
    )
