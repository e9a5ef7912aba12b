// Each length and count of the format is made false in turn, with every checksum valid.
#include "durability/src/log_format.h"
#include "ecs/src/commit/batch.h"
#include "tests/fuzz/lie.h"

typedef struct field {
    const char *name;
    size_t at, width;
} field;

// The open is refused, having read a few blocks and taken little more memory than a true one.
static void check_refused(const part *p, const document *d) {
    stage *s = start_lie(CRASHED_WORLD);
    p->store(s, d);
    sim_disk_plan(&s->disk, (sim_plan){.kinds = SIM_READ});
    tarn_world *world;
    tarn_open_options options = stage_options(s);
    CHECK_EQ(tarn_open(&options, &world), TARN_CORRUPT);
    CHECK_CONTAINS(tarn_message(), STAGE_FOLDER);
    tarn_abandon(world);
    stage_expect_idle(s);
    CHECK(s->peak_heap < MIB && s->peak_mapped < 64 * MIB && !s->ran_out);
    CHECK(s->disk.calls < 200);
}

static void check_fields(const part *p, const document *truth, const field *fields, size_t count) {
    for (const field *f = fields; f != fields + count; f++) {
        uint64_t most = UINT64_MAX >> (64 - 8 * f->width);
        // The last would ask for gigabytes that a system may well grant.
        const uint64_t lies[] = {most, most / 2 + 1, f->width == 2 ? 20000 : 1 << 30};
        for (size_t i = 0; i < COUNT_OF(lies); i++) {
            document d = *truth;
            test_note("%s, at byte %zu, is %" PRIu64, f->name, f->at, lies[i]);
            REQUIRE(f->at + f->width <= d.size);
            memcpy(d.bytes + f->at, &lies[i], f->width);
            check_refused(p, &d);
        }
    }
}

#define CHECK_FIELDS(part, truth, ...) \
    check_fields(&(part), &(truth), (field[]){__VA_ARGS__}, sizeof((field[]){__VA_ARGS__}) / sizeof(field))

static document truth_of(const part *p) {
    document d;
    p->load(sample(CRASHED_WORLD), &d);
    return d;
}

TEST(a_false_length_in_the_root_is_refused) {
    document d = truth_of(&root_part);
    CHECK_FIELDS(root_part, d, {"the file's length", ROOT_COPY_AT + 16, 8},
                 {"the summary's length", ROOT_AT + 16, 8}, {"the summary's block", ROOT_AT + 24, 8});
}

TEST(a_false_count_in_the_summary_is_refused) {
    document d = truth_of(&summary_part);
    summary_lists lists = lists_of(&d);
    CHECK_FIELDS(summary_part, d, {"words of the map of blocks", lists.blocks, 8},
                 {"pages of the page table", lists.leaves, 8}, {"the block of one", lists.leaves + 8, 8},
                 {"extents", lists.extents, 8}, {"an extent's index", lists.extents + 16, 8},
                 {"an extent's run", lists.extents + 24, 8}, {"the catalog's length", lists.catalog, 8});
}

// Where the text of the first string that is `name` ends, from `from` on.
static size_t after(const document *d, size_t from, const char *name) {
    const unsigned char *found = memmem(d->bytes + from, d->size - from, name, strlen(name) + 1);
    REQUIRE(found != NULL);
    return (size_t)(found - d->bytes) + strlen(name) + 1;
}

// They start at `at`, with a component that has one field.
static void check_definitions(const part *p, const document *d, size_t at, const char *component,
                              const char *member, const char *archetype) {
    size_t layout = after(d, at, component), described = after(d, at, member);
    size_t listing = d->size, name = strlen(archetype) + 3;
    // An archetype's name may also be a link's target, which comes earlier.
    for (size_t from = at; memmem(d->bytes + from, d->size - from, archetype, name - 2);)
        from = listing = after(d, from, archetype);
    CHECK_FIELDS(*p, *d, {"components", at, 4}, {"a component's name", at + 4, 2}, {"its size", layout, 4},
                 {"its alignment", layout + 4, 4}, {"its fields", layout + 20, 4},
                 {"a field's name", layout + 24, 2}, {"its offset", described + 4, 4},
                 {"its size", described + 8, 4}, {"its elements", described + 12, 4},
                 {"its target", described + 24, 2}, {"its own fields", described + 27, 4},
                 {"archetypes", listing - name - 4, 4}, {"an archetype's name", listing - name, 2},
                 {"its components", listing + 8, 4});
}

TEST(a_false_count_in_the_catalog_is_refused) {
    document d = truth_of(&catalog_part);
    check_definitions(&catalog_part, &d, sizeof(tarn_log_start), "Wallet", "gold", "Port");
    size_t at = ship_counters(&d);
    CHECK_FIELDS(catalog_part, d, {"rows", at + ROWS, 8}, {"live entities", at + LIVE, 8},
                 {"entries in the tree", at + IN_TREE, 8}, {"dead ones", at + TOMBSTONES, 8},
                 {"at home", at + AT_HOME, 8}, {"slots", at + SLOTS, 4}, {"present", at + SLOTS + 8, 8},
                 {"enabled", at + SLOTS + 16, 8});
}

TEST(counters_that_agree_on_billions_of_rows_are_refused) {
    document d = truth_of(&catalog_part);
    unsigned char *counters = d.bytes + ship_counters(&d);
    set_u64(counters + NEXT_KEY, 1ull << 32);
    set_u64(counters + ROWS, UINT32_MAX);
    set_u64(counters + LIVE, UINT32_MAX);
    check_refused(&catalog_part, &d);
}

TEST(a_false_length_in_the_manifest_or_a_frame_is_refused) {
    document d = truth_of(&manifest_part);
    CHECK_FIELDS(manifest_part, d, {"segments", 16, 8}, {"the first one's size", 40, 8},
                 {"the last one's size", d.size - 8, 8});
    d = truth_of(&frames_part);
    CHECK_FIELDS(frames_part, d, {"the first frame's size", offsetof(tarn_log_frame, size), 8},
                 {"the last one's", d.size - sizeof(tarn_log_frame) + offsetof(tarn_log_frame, size), 8});
}

// It would pass for a torn tail, and the world would come back without the records after it.
TEST(a_record_that_runs_past_its_flush_is_refused) {
    document d = truth_of(&records_part);
    for (int type = TARN_RECORD_COMMIT; type <= TARN_RECORD_DEFINITIONS; type++)
        CHECK_FIELDS(records_part, d, {"a record's size", first_record(&d, type, 0), 4});
}

TEST(a_false_count_in_a_record_is_refused) {
    document d = truth_of(&records_part);
    size_t spawn = first_record(&d, TARN_RECORD_COMMIT, TARN_OP_SPAWN) + TARN_STAMPED_BYTES;
    size_t move = first_record(&d, TARN_RECORD_COMMIT, TARN_OP_MOVE) + TARN_STAMPED_BYTES;
    size_t group = first_record(&d, TARN_RECORD_CAPTURE, 0) + TARN_STAMPED_BYTES;
    CHECK_FIELDS(records_part, d, {"a spawn's components", spawn + 2, 2}, {"its row", spawn + 4, 4},
                 {"its entities", spawn + 16, 4}, {"a move's old row", move + 4, 4},
                 {"its new row", move + 16, 4}, {"a group's number and words", group + 4, 4});
    check_definitions(&records_part, &d, first_record(&d, TARN_RECORD_DEFINITIONS, 0) + sizeof(tarn_record),
                      "Rust", "level", "Wreck");
}

static void check_little_memory(const stage *s) {
    CHECK(s->peak_heap < 4 * MIB && !s->ran_out);
}

// These could be true, so what matters is that they cost nothing.
TEST(a_far_extent_takes_little_memory_and_fails_verification) {
    document truth = truth_of(&summary_part);
    summary_lists lists = lists_of(&truth);
    for (size_t at = lists.extents + 8; at < lists.catalog; at += 40) {
        for (unsigned bits = 17; bits <= 29; bits += 12) {
            document d = truth;
            stage *s = start_lie(CRASHED_WORLD);
            test_note("column %#" PRIx64 ", %u bits", get_u64(d.bytes + at), bits);
            set_u64(d.bytes + at + 8, (1ull << bits) - 1);
            summary_part.store(s, &d);
            CHECK(!exercise(s, 0).verified);
            check_little_memory(s);
        }
    }
}

TEST(a_world_that_has_used_nearly_all_its_keys_takes_little_memory) {
    document d = truth_of(&catalog_part);
    stage *s = start_lie(CRASHED_WORLD);
    set_u64(d.bytes + ship_counters(&d) + NEXT_KEY, (1ull << 48) - 1000000);
    catalog_part.store(s, &d);
    outcome result = exercise(s, 0);
    CHECK(result.verified && result.opened);
    CHECK_STR(result.first.message, "");
    check_little_memory(s);
}

TEST(a_false_count_in_the_tree_is_refused_when_it_is_read) {
    const struct {
        uint64_t page;
        size_t at;
    } fields[] = {{0, 8}, {0, 12}, {0, 24}, {0, 28}, {1, 0}, {1, 4}};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        stage *s = start_lie(CLOSED_WORLD);
        test_note("page %" PRIu64 ", byte %zu", fields[i].page, fields[i].at);
        memset(page_of(s, 0, TARN_MAP_COLUMN, fields[i].page) + fields[i].at, 0x7f, 4);
        check_found_out(s, "B+tree");
        check_little_memory(s);
    }
}
