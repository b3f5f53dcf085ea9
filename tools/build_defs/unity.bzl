"""Compiles a target's sources as one translation unit under the sanitizers.

That halves the compile time, most of which goes to headers and templates that
the sources share. Names in their anonymous namespaces must therefore differ.
"""

# .bazelrc compiles these with flags of their own.
_SEPARATE_SOURCES = [
    "array.cc",
    "distances.cc",
    "escapes.cc",
    "field_reader.cc",
    "find_counters.cc",
    "framing.cc",
    "games.cc",
    "pack_outcomes.cc",
    "reader.cc",
    "vector_loops.cc",
]

def unity_sources(srcs, name = "unity"):
    """Returns a value for the attribute `srcs`.

    Args:
      srcs: The target's source files.
      name: The name of the generated file and of its rule.

    Returns:
      A select() of `srcs`, and of a generated file that replaces most of them.
    """
    merged = [src for src in srcs if src.endswith(".cc") and src not in _SEPARATE_SOURCES]
    native.genrule(
        name = name,
        srcs = merged,
        outs = [name + ".cc"],
        cmd = """for src in $(SRCS); do echo "#line 1 \\"$$src\\""; cat $$src; done > $@""",
    )
    return select({
        "//tools/dist:sanitized": [name + ".cc"] + [src for src in srcs if src not in merged],
        "//conditions:default": srcs,
    })
