// The conformance suite must fail a backend that is wrong. Each here is the native one with a single flaw.
#include <tarn/conformance.h>
#include <tarn/native.h>

#include "storage/tests/rig.h"

static const struct flaw {
    const char *name, *rule;
} flaws[] = {
    {"a dirty first root", "a new store has a root of zeros"},
    {"a limit on batches", "a read sees every write"},
    {"a forgotten switch", "a switched root and its blocks outlast a reopen"},
    {"a wide discard", "discard leaves other blocks alone"},
    {"a deep shrink", "shrink leaves the root and lower blocks alone"},
    {"a vague place", "describe and info"},
    {"a leak", "all memory is given back"},
    {"a stray file", "a read-only open changes no byte"},
    {"a fresh start", "missing or shortened files are TARN_CORRUPT"},
    {"a trusted root", "damage never yields a wrong or older root"},
    {"no sync", "a switch syncs the blocks"},
    {"a wrong status", "a failed allocation is TARN_NO_MEMORY"},
};

static const char *flaw;
static tarn_env env;
static tarn_files files;
static const tarn_files *given_files;
static void *leaked;

static bool has(const char *name) {
    return !strcmp(flaw, name);
}

static int flawed_sync(void *context, tarn_fd fd) {
    return has("no sync") ? 0 : given_files->sync(context, fd);
}

static tarn_backend_options flawed_options(const tarn_backend_options *given) {
    tarn_backend_options options = *given;
    env = *given->env;
    files = *(given_files = env.files);
    files.sync = flawed_sync;
    env.files = &files;
    options.env = &env;
    return options;
}

static tarn_status flawed_create(void *context, const tarn_backend_options *given, void **instance) {
    tarn_backend_options options = flawed_options(given);
    tarn_status status = tarn_native()->create(context, &options, instance);
    if (status && has("a wrong status")) return TARN_IO;
    if (has("a leak")) leaked = tarn_allocate(&env, 8);
    if (has("a dirty first root")) return tarn_native()->switch_root(*instance, (char[TARN_ROOT_SIZE]){1});
    return status;
}

static tarn_status flawed_open(void *context, const tarn_backend_options *given, void **instance) {
    tarn_backend_options options = flawed_options(given);
    tarn_file file;
    if (options.read_only && has("a stray file")) {
        TRY(tarn_file_open(&env, options.folder, "lock", TARN_FILE_CREATE, &file));
        tarn_file_close(&file);
    }
    tarn_status status = tarn_native()->open(context, &options, instance);
    options.read_only = false;
    return status && has("a fresh start") ? tarn_native()->create(context, &options, instance) : status;
}

static tarn_status flawed_write(void *instance, const tarn_block *blocks, size_t count) {
    return tarn_native()->write(instance, blocks, has("a limit on batches") ? min_u64(count, 128) : count);
}

static tarn_status flawed_discard(void *instance, const uint64_t *numbers, size_t count) {
    static _Alignas(4096) char zeros[TARN_PAGE_SIZE];
    if (has("a wide discard")) return tarn_native()->write(instance, &(tarn_block){numbers[0] + 1, zeros}, 1);
    return tarn_native()->discard(instance, numbers, count);
}

static tarn_status flawed_shrink(void *instance, uint64_t limit) {
    return tarn_native()->shrink(instance, limit - has("a deep shrink"));
}

static tarn_status flawed_switch_root(void *instance, const void *root) {
    return has("a forgotten switch") ? TARN_OK : tarn_native()->switch_root(instance, root);
}

static const char *folder;

static tarn_status flawed_load_root(void *instance, void *root) {
    if (!has("a trusted root")) return tarn_native()->load_root(instance, root);
    read_bytes(folder, "pages", 24, root, TARN_ROOT_SIZE);
    return TARN_OK;
}

static void flawed_describe(void *instance, uint64_t number, char *text, size_t size) {
    tarn_native()->describe(instance, has("a vague place") ? 0 : number, text, size);
}

TEST(the_suite_names_the_rule_that_a_flawed_backend_breaks) {
    tarn_backend backend = *tarn_native();
    backend.name = "flawed";
    backend.create = flawed_create;
    backend.open = flawed_open;
    backend.write = flawed_write;
    backend.discard = flawed_discard;
    backend.shrink = flawed_shrink;
    backend.load_root = flawed_load_root;
    backend.switch_root = flawed_switch_root;
    backend.describe = flawed_describe;
    folder = test_dir();
    for (size_t i = 0; i < COUNT_OF(flaws); i++) {
        test_note("with %s", flaw = flaws[i].name);
        CHECK(tarn_conformance_check(&backend, folder) != TARN_OK);
        CHECK_CONTAINS(tarn_message(), words("the flawed backend breaks the rule that %s", flaws[i].rule));
    }
    tarn_system_memory()->release(NULL, leaked);
}

TEST(the_suite_refuses_an_incomplete_backend_and_a_folder_that_holds_anything) {
    tarn_backend partial = *tarn_native();
    partial.info = NULL;
    CHECK_FAILS(tarn_conformance_check(&partial, test_dir()), TARN_INVALID, "a function");
    CHECK_FAILS(tarn_conformance_check(tarn_native(), NULL), TARN_INVALID, "needs a folder");
    rig r;
    rig_start(&r, "native");
    CHECK_FAILS(tarn_conformance_check(tarn_native(), r.path), TARN_INVALID, "needs an empty folder");
    REQUIRE_OK(rig_open(&r));
    rig_close(&r);
}
