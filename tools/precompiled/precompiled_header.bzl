"""Precompiles a header with GCC, under the flags of the current configuration.

Dependents find the header as precompiled/NAME.h, which .bazelrc gives to `-include`.
Beside it is a directory NAME.h.gch, from which GCC loads the file that suits its
flags. Any other compilation reads the header itself, and is merely slower.
"""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")

def _compile_flags(ctx, toolchain):
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    return cc_common.get_memory_inefficient_command_line(
        feature_configuration = features,
        action_name = "c++-compile",
        variables = cc_common.create_compile_variables(
            cc_toolchain = toolchain,
            feature_configuration = features,
            user_compile_flags = ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts,
            quote_include_directories = depset(["."]),
            system_include_directories = depset([Label("@libs").workspace_root + "/include"]),
            use_pic = True,
        ),
    )

def _precompiled_header_impl(ctx):
    toolchain = find_cpp_toolchain(ctx)
    flags = _compile_flags(ctx, toolchain)
    path = "%s/precompiled/%s" % (ctx.label.name, ctx.file.src.basename)
    outputs = [ctx.actions.declare_file(path)]
    ctx.actions.symlink(output = outputs[0], target_file = ctx.file.src)
    variants = {} if toolchain.compiler == "clang" else ctx.attr.variants
    for variant, copts in variants.items():
        output = ctx.actions.declare_file("%s.gch/%s" % (path, variant))
        ctx.actions.run(
            executable = toolchain.compiler_executable,
            arguments = flags + copts + ["-x", "c++-header", ctx.file.src.path, "-o", output.path],
            inputs = depset([ctx.file.src] + ctx.files.hdrs, transitive = [toolchain.all_files]),
            outputs = [output],
            mnemonic = "CppPrecompile",
            progress_message = "Precompiling %s (%s)" % (ctx.file.src.path, variant),
            use_default_shell_env = True,
        )
        outputs.append(output)
    return [CcInfo(compilation_context = cc_common.create_compilation_context(
        headers = depset(outputs + ctx.files.hdrs),
        quote_includes = depset(["/".join([ctx.bin_dir.path, ctx.label.package, ctx.label.name])]),
    ))]

precompiled_header = rule(
    implementation = _precompiled_header_impl,
    attrs = {
        "hdrs": attr.label_list(allow_files = True, doc = "The files that src includes."),
        "src": attr.label(allow_single_file = True, mandatory = True),
        "variants": attr.string_list_dict(doc = "The extra flags of each file in the directory."),
    },
    fragments = ["cpp"],
    toolchains = use_cpp_toolchain(),
)
