"""Building the code that a page shows."""

load("//bazel:defs.bzl", "tarn_program")

def page_program(name, page):
    """A program made of the page's C blocks, in order."""
    native.genrule(
        name = name + "_source",
        srcs = [page],
        outs = [name + ".c"],
        cmd = "sed -n '/^```c$$/,/^```$$/{/^```/!p}' $< > $@",
    )
    tarn_program(name = name, srcs = [name + ".c"], deps = ["//:tarn"], testonly = True)
