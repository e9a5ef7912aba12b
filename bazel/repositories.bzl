"""The system's libraries, as Bazel repositories.

They are probed whenever the Bazel server starts, so run `bazel shutdown` after installing one.
"""

_PUBLIC = 'package(default_visibility = ["//visibility:public"])\n'

# Failing in an action, and not while loading, spares the targets and queries that can do without.
_MISSING = """
genrule(name = "missing", outs = ["missing.h"], cmd = "echo '{message}' >&2; exit 1")
cc_library(name = "{name}", hdrs = ["missing.h"])
"""

def _probe(ctx, header, flags = []):
    """Whether the compiler finds the header and takes the flags, and the linker finds the libraries among them."""
    ctx.file("probe.c", "#if !__has_include(<%s>)\n#error\n#endif\nint main(void) { return 0; }\n" % header)
    compiler = ctx.os.environ.get("CC", "gcc")
    return ctx.execute([compiler, "probe.c", "-o", "probe"] + flags).return_code == 0

def _library(ctx, **attrs):
    fields = "".join([", %s = %r" % item for item in attrs.items()])
    ctx.file("BUILD.bazel", _PUBLIC + "cc_library(name = %r%s)\n" % (ctx.name, fields))

def _system_library_impl(ctx):
    for header, linkopts in ctx.attr.headers.items():
        if _probe(ctx, header, linkopts):
            _library(ctx, linkopts = linkopts)
            return
    message = "%s is missing: install it (on Debian, the package %s), then run: bazel shutdown" % (
        ctx.name,
        ctx.attr.debian_package,
    )
    ctx.file("BUILD.bazel", _PUBLIC + _MISSING.format(name = ctx.name, message = message))

_system_library = repository_rule(
    implementation = _system_library_impl,
    attrs = {
        "debian_package": attr.string(mandatory = True),
        "headers": attr.string_list_dict(doc = "Each header with its link flags; the first found wins."),
    },
    environ = ["CC"],
    local = True,
)

def _entt_impl(ctx):
    include = ctx.os.environ.get("ENTT_INCLUDE")
    if include:
        if not include.startswith("/") or not ctx.path(include + "/entt/entt.hpp").exists:
            fail("ENTT_INCLUDE must be the absolute path of a folder that holds entt/entt.hpp: " + include)
        ctx.symlink(include + "/entt", "include/entt")
        ctx.file("BUILD.bazel", _PUBLIC + """
cc_library(name = "entt", hdrs = glob(["include/**"]), includes = ["include"], defines = ["TARN_HAVE_ENTT"])
""")
    else:
        _library(ctx, defines = ["TARN_HAVE_ENTT"] if _probe(ctx, "entt/entt.hpp") else [])

_entt = repository_rule(implementation = _entt_impl, environ = ["CC", "ENTT_INCLUDE"], local = True)

# GCC's spelling and Clang's. Many Intel cores cannot cache a decoded jump that crosses 32 bytes, so that without
# this a short hot path gains or loses a fifth of its speed by where the linker puts it.
_ALIGNED_JUMPS = ["-Wa,-mbranches-within-32B-boundaries", "-mbranches-within-32B-boundaries"]

def _tuning_impl(ctx):
    accepted = [flag for flag in _ALIGNED_JUMPS if _probe(ctx, "stddef.h", ["-Werror", flag])]
    ctx.file("BUILD.bazel", "")
    ctx.file("flags.bzl", "ALIGNED_JUMPS = %r\n" % accepted[:1])

_tuning = repository_rule(implementation = _tuning_impl, environ = ["CC"], local = True)

def _declare(kind, name, **attrs):
    if not native.existing_rule(name):
        kind(name = name, **attrs)

def tarn_repositories():
    """Declares each of Tarn's dependencies that the workspace has not declared already."""
    _declare(_system_library, "libaio", debian_package = "libaio-dev", headers = {"libaio.h": ["-laio"]})
    _declare(_system_library, "lmdb", debian_package = "liblmdb-dev", headers = {"lmdb.h": ["-llmdb"]})
    _declare(
        _system_library,
        "sqlite3",
        debian_package = "libsqlite3-dev",
        headers = {"sqlite3.h": ["-lsqlite3"]},
    )
    _declare(_system_library, "zstd", debian_package = "libzstd-dev", headers = {"zstd.h": ["-lzstd"]})
    _declare(_system_library, "jansson", debian_package = "libjansson-dev", headers = {"jansson.h": ["-ljansson"]})
    _declare(_system_library, "libcsv", debian_package = "libcsv-dev", headers = {"csv.h": ["-lcsv"]})
    _declare(_system_library, "libedit", debian_package = "libedit-dev", headers = {"histedit.h": ["-ledit"]})
    _declare(_system_library, "libpng", debian_package = "libpng-dev", headers = {"png.h": ["-lpng"]})

    # Nothing to link: the file that includes it defines XXH_INLINE_ALL first.
    _declare(_system_library, "xxhash", debian_package = "libxxhash-dev", headers = {"xxhash.h": []})
    _declare(
        _system_library,
        "catch2",
        debian_package = "catch2",
        headers = {
            "catch2/catch_session.hpp": ["-lCatch2"],
            "catch2/catch.hpp": [],
        },
    )
    _declare(_entt, "entt")
    _declare(_tuning, "tarn_tuning")
