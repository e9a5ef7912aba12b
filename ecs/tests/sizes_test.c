// Components of every size and alignment, in every storage mode.
#include <stdlib.h>

#include "ecs/tests/fixture.h"

// One component of bytes, which an archetype lists and a Ship can be given.
typedef struct blob {
    fixture f;
    tarn_field field;
    tarn_component component;
    const tarn_component *list[2];
    tarn_archetype archetype;
    size_t size, count;
    tarn_id *ids;
    unsigned char *values; // what each entity should hold
} blob;

static void scramble(unsigned char *bytes, size_t size, uint64_t seed) {
    for (size_t i = 0; i < size; i += 8) {
        uint64_t word = test_random(&seed) | UINT64_C(0x0101010101010101);
        memcpy(bytes + i, &word, size - i < 8 ? size - i : 8);
    }
}

static void blob_open(blob *b, uint32_t size, tarn_mode mode, const char *variant) {
    *b = (blob){
        .field = {.name = "bytes",
                  .kind = TARN_KIND_BYTES,
                  .size = size,
                  .align = size % 64 || !size ? 1 : 64},
        .component = {"Blob", size, 1, mode, .fields = &b->field, .field_count = size != 0},
        .list = {C(Wallet), &b->component},
        .archetype = {"Crate", NULL, b->list, .component_count = 2},
        .size = size,
        .count = size > 300 ? 70 : 2 * TARN_PAGE_SIZE / (size > 3 ? size : 3) + 70,
    };
    b->component.align = b->field.align;
    if (size == 1) b->count = TARN_PAGE_SIZE + 200;
    b->ids = calloc(b->count, sizeof *b->ids);
    b->values = malloc(b->count * size + 1);
    REQUIRE(b->ids && b->values);
    scramble(b->values, b->count * size, size);
    fixture_open(&b->f, variant, (tarn_world_options){0});
    OK(tarn_declare(b->f.world, (tarn_schema){&(tarn_schema_item){.archetype = &b->archetype}, 1}));
}

static void blob_close(blob *b) {
    fixture_close(&b->f);
    free(b->ids);
    free(b->values);
}

static size_t check_loop(blob *b, tarn_access access, bool clusters) {
    size_t visited = 0;
    tarn_query *query = QUERY(&b->f, .with = {&b->component, C(Wallet)});
    tarn_iter it = tarn_iterate_with(access, query, &(tarn_loop_options){.clusters = clusters});
    while (tarn_next(&it)) {
        const unsigned char *column = b->size ? tarn_iter_column(&it, &b->component) : b->values;
        const Wallet *index = tarn_column(&it, Wallet);
        CHECK_EQ((uintptr_t)column % b->component.align, 0);
        if (clusters) CHECK(b->size > 256 ? it.count < 64 : it.count == 64);
        for (size_t i = 0; i < it.count; i++) {
            if (!slot_matches(&it, clusters, i)) continue;
            CHECK_EQ(tarn_ids(&it)[i], b->ids[index[i].gold]);
            CHECK_MEM(column + i * b->size, b->values + index[i].gold * b->size, b->size);
            visited++;
        }
    }
    OK(it.status);
    return visited;
}

// Entities whose id is zero are gone.
static void check_all(blob *b, tarn_access access) {
    static unsigned char value[TARN_MAX_COMPONENT_SIZE + 1];
    size_t alive = 0;
    for (size_t i = 0; i < b->count; i++) {
        if (!b->ids[i]) continue;
        value[b->size] = 0xee;
        OK(tarn_get_sized(access, b->ids[i], &b->component, value, b->size));
        CHECK_MEM(value, b->values + i * b->size, b->size);
        CHECK_EQ(value[b->size], 0xee);
        alive++;
    }
    CHECK_EQ(check_loop(b, access, false), alive);
    CHECK_EQ(check_loop(b, access, true), alive);
}

// Half are spawned with it in a batch, and half are Ships that get it from a command buffer.
static void populate(blob *b) {
    size_t listed = b->count - 35;
    tarn_access commands = open_commands(&b->f);
    OK(tarn_spawn_values(b->f.direct, &b->archetype, listed, b->ids,
                         TARN_VALUES({&b->component, b->values, true})));
    for (size_t i = 0; i < b->count; i++) {
        if (i < listed) {
            OK(tarn_add(commands, b->ids[i], VALUE(Wallet, i)));
            continue;
        }
        b->ids[i] = spawn(commands, A(Ship), (int64_t)i);
        OK(tarn_add_values(commands, b->ids[i],
                           TARN_VALUES({&b->component, b->values + i * b->size, false})));
    }
    play(commands);
}

static void rewrite_some(blob *b) {
    static unsigned char value[TARN_MAX_COMPONENT_SIZE];
    tarn_access before = open_snapshot(&b->f);
    for (size_t i = 0; i < b->count; i += 3) {
        scramble(value, b->size, i);
        OK(tarn_set_value(b->f.direct, b->ids[i], &b->component, value));
    }
    if (b->component.mode == TARN_VERSIONED) check_all(b, before);
    for (size_t i = 0; i < b->count; i += 3) scramble(b->values + i * b->size, b->size, i);
    tarn_access_close(before);
}

static void rewrite_through_a_loop(blob *b) {
    tarn_access access = b->component.mode == TARN_VERSIONED ? open_commands(&b->f) : b->f.direct;
    tarn_iter it = tarn_iterate(access, QUERY(&b->f, .with = {&b->component}));
    while (b->size && tarn_next(&it)) {
        unsigned char *column = tarn_iter_column_mut(&it, &b->component);
        for (size_t i = 0; i < it.count * b->size; i++) column[i] ^= 0x5a;
    }
    OK(tarn_iter_end(&it));
    if (b->component.mode == TARN_VERSIONED) play(access);
    for (size_t i = 0; i < b->count * b->size; i++) b->values[i] ^= 0x5a;
}

static void thin_out(blob *b) {
    tarn_access commands = open_commands(&b->f);
    for (size_t i = 0; i < b->count; i++) {
        if (i % 9 == 8) continue;
        OK(tarn_destroy(commands, b->ids[i]));
        b->ids[i] = 0;
    }
    play(commands);
    for (int i = 0; i < 5; i++) OK(tarn_fence(b->f.world));
}

TEST_VARIANTS(values_of_any_size_survive_every_path, "0", "1", "3", "12", "64", "300", "16384") {
    for (int way = 0; way < 6; way++) {
        static blob b;
        test_note("mode %d, single-threaded %d", way / 2, way % 2);
        blob_open(&b, (uint32_t)strtoul(variant, NULL, 10), (tarn_mode)(way / 2),
                  way % 2 ? "single" : "threaded");
        void (*const stages[])(blob *) = {populate, rewrite_some, rewrite_through_a_loop, thin_out};
        for (size_t stage = 0; stage < LENGTH(stages); stage++) {
            test_note("stage %zu", stage);
            stages[stage](&b);
            check_all(&b, b.f.direct);
        }
        blob_close(&b);
    }
}

WORLD_TEST(a_component_past_the_size_or_alignment_limit_is_refused) {
    static const tarn_field bytes = {.name = "bytes", .kind = TARN_KIND_BYTES, .size = 16384 + 128};
    static const tarn_field line = {.name = "bytes", .kind = TARN_KIND_BYTES, .size = 128};
    static const tarn_component bad[] = {{"Huge", 16384 + 128, 1, .fields = &bytes, .field_count = 1},
                                         {"Wide", 128, 128, .fields = &line, .field_count = 1}};
    for (size_t i = 0; i < LENGTH(bad); i++)
        CHECK_REFUSED(f, tarn_declare(f->world, (tarn_schema){&(tarn_schema_item){.component = &bad[i]}, 1}),
                      TARN_LIMIT, bad[i].name);
}
