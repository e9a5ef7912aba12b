"""The macros that every BUILD file in Tarn uses."""

load("@tarn_tuning//:flags.bzl", "ALIGNED_JUMPS")
load(":layers.bzl", "is_embedded", "layer_insiders", "layer_users")

_COMMON = ["-D_GNU_SOURCE", "-pthread", "-Wall", "-Wextra", "-Wshadow", "-Wvla", "-Wundef"]
_C = ["-std=gnu11", "-Wstrict-prototypes", "-Wmissing-prototypes"]
_CXX = ["-std=c++17"]

# The same archives go into programs and into shared libraries. A program's linker takes the indirection out again.
_ANY_ADDRESS = ["-fPIC", "-fno-semantic-interposition"]

def _copts(language, testonly):
    # Another workspace may have a newer compiler, with new warnings, or one for another machine.
    strict, tuned = ([], []) if is_embedded() else (["-Werror"], ["-fomit-frame-pointer"] + ALIGNED_JUMPS)
    return (_COMMON + language + ([] if testonly else ["-Wconversion"]) + strict +
            select({"//bazel:optimised": ["-O3"] + tuned, "//conditions:default": []}))

def _compile(kind, name, srcs, deps, copts = [], linkopts = [], testonly = False, **kwargs):
    """Declares a cc_* target with the flags of its language.

    A target has one set of flags, so C++ sources that stand beside C go into a library of their own.
    """
    cxx = [src for src in srcs if src.endswith((".cc", ".cpp"))]
    has_c = any([src.endswith(".c") for src in srcs])
    if cxx and has_c:
        native.cc_library(
            name = name + "_cxx",
            srcs = cxx + [src for src in srcs if src.endswith((".h", ".hpp"))] + kwargs.get("hdrs", []),
            deps = deps,
            copts = _copts(_CXX, testonly) + copts,
            defines = kwargs.get("defines"),
            local_defines = kwargs.get("local_defines"),
            tags = kwargs.get("tags"),
            testonly = testonly,
            linkstatic = True,
            alwayslink = True,
            visibility = ["//visibility:private"],
        )
        srcs = [src for src in srcs if src not in cxx]
        deps = deps + [":%s_cxx" % name]
    kind(
        name = name,
        srcs = srcs,
        deps = deps,
        copts = _copts(_CXX if cxx and not has_c else _C, testonly) + copts,
        linkopts = ["-pthread"] + linkopts,
        linkstatic = True,
        testonly = testonly,
        **kwargs
    )

def tarn_layer(name, deps = [], visibility = None, internal_visibility = None, linkopts = [], **kwargs):
    """The static library of the layer in this package, and `:internal` for its private headers.

    Args:
      name: the last part of the package's path.
      deps: lower layers, or their `:internal`, and system libraries.
      visibility: who may include <tarn/x.h>; by default, as layers.bzl says.
      internal_visibility: who may include "LAYER/src/x.h"; by default, as layers.bzl says.
      linkopts: link flags for every program that uses the layer.
      **kwargs: passed to cc_library.
    """
    layer = native.package_name()
    private_headers = native.glob(["src/**/*.h"])
    _compile(
        native.cc_library,
        name,
        srcs = native.glob(["src/**/*.c"]) + private_headers,
        hdrs = native.glob(["include/tarn/*.h"]),
        # `includes` would make them system headers, in which warnings are silenced.
        strip_include_prefix = "include",
        deps = deps,
        copts = _ANY_ADDRESS,
        linkopts = linkopts,
        visibility = visibility or layer_users(layer),
        **kwargs
    )
    native.cc_library(
        name = "internal",
        hdrs = private_headers,
        deps = [":" + name],
        linkstatic = True,
        visibility = internal_visibility or layer_insiders(layer),
    )
    native.exports_files(native.glob(["src/**/*.c"]), visibility = ["//tests/simulator/breaks:__pkg__"])

def tarn_library(name, srcs = [], deps = [], copts = [], **kwargs):
    """A library that is not a layer, such as code that tests or examples share."""
    _compile(native.cc_library, name, srcs, deps, copts = _ANY_ADDRESS + copts, **kwargs)

def tarn_program(name, srcs, deps = [], linkopts = [], **kwargs):
    """An example, a tool or the benchmark."""

    # Bazel links libstdc++ into everything; a C program should not need it at run time.
    _compile(native.cc_binary, name, srcs, deps, linkopts = ["-Wl,--as-needed"] + linkopts, **kwargs)

def tarn_test(name, srcs, deps = [], tags = [], size = "medium", **kwargs):
    """A test program written with tests/harness.h.

    Args:
      name: the target's name.
      srcs: C files and their headers.
      deps: what is tested; the harness is added.
      tags: `threads` has CI run it under TSan too; `unsanitized` keeps it from ASan; `slow` leaves its
        sanitized runs to `./dev soak checks`; `soak` leaves it to `./dev soak`.
      size: as for cc_test.
      **kwargs: passed to cc_test.
    """
    if "soak" in tags and "manual" not in tags:
        tags = tags + ["manual"]
    _compile(native.cc_test, name, srcs, deps + ["//tests:harness"], tags = tags, size = size, testonly = True, **kwargs)
