"""Stand-ins for the repositories that Bazel itself would download.

Call this from the root WORKSPACE only: a project that embeds Tarn may want the real ones.
"""

def _stand_in_impl(ctx):
    ctx.file("BUILD.bazel", "")
    for path, content in ctx.attr.files.items():
        ctx.file(path, content, executable = path.endswith(".sh"))

_stand_in = repository_rule(implementation = _stand_in_impl, attrs = {"files": attr.string_dict()})

def _native_rules(language, kinds):
    template = "def {0}_{1}(**kwargs):\n    native.{0}_{1}(**kwargs)\n"
    _stand_in(
        name = "rules_" + language,
        files = {
            language + "/BUILD.bazel": "",
            language + "/defs.bzl": "\n".join([template.format(language, kind) for kind in kinds]),
        },
    )

def offline_stand_ins():
    """Declares the repositories without which Bazel 4 cannot build or test C."""
    _native_rules("cc", ["binary", "library", "proto_library", "test", "toolchain", "toolchain_suite"])
    _native_rules("java", ["binary", "import", "library", "runtime", "toolchain"])

    # Every test depends on these, though only `bazel coverage` runs them.
    tool = 'sh_binary(name = "{}", srcs = ["nothing.sh"], visibility = ["//visibility:public"])\n'
    _stand_in(
        name = "remote_coverage_tools",
        files = {
            "BUILD.bazel": tool.format("coverage_report_generator") + tool.format("lcov_merger"),
            "nothing.sh": "#!/bin/sh\n",
        },
    )
