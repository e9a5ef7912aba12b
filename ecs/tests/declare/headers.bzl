"""Gives a script the headers of a library and of all it depends on."""

def _headers_of(ctx):
    headers = ctx.attr.library[CcInfo].compilation_context.headers
    return [DefaultInfo(runfiles = ctx.runfiles(files = [h for h in headers.to_list() if h.extension == "h"]))]

headers_of = rule(implementation = _headers_of, attrs = {"library": attr.label(providers = [CcInfo])})
