workspace(name = "tarn")

load("//bazel:offline.bzl", "offline_stand_ins")
load("//bazel:repositories.bzl", "tarn_repositories")

offline_stand_ins()

tarn_repositories()
