// The order of keys, and the bounds of ranges.
#include <math.h>

#include "ecs/src/index/index.h"
#include "tests/index/keys.h"

typedef struct {
    int16_t part;
    tarn_id item;
} Pocket;
TARN_STRUCT(Pocket, part, TARN_ANY_LINK(item));

typedef struct {
    int64_t wide;
    uint64_t big;
    double real;
    float single;
    int8_t tiny;
    bool flag;
    char name[4];
    unsigned char code[2];
    Pocket pockets[3];
} Sample;
TARN_COMPONENT(Sample, TARN_VERSIONED, wide, big, real, single, tiny, flag, name, TARN_BYTES(code),
               TARN_NESTED(pockets, Pocket));
TARN_ARCHETYPE(Jar, Sample);

TARN_INDEX(ByWide, Sample, wide);
TARN_INDEX(ByBig, Sample, big);
TARN_INDEX(ByReal, Sample, real);
TARN_INDEX(BySingle, Sample, single);
TARN_INDEX(ByTiny, Sample, tiny);
TARN_INDEX(ByFlag, Sample, flag, tiny);
TARN_INDEX(ByName, Sample, name);
TARN_INDEX(ByAnyCase, Sample, name, TARN_IGNORE_CASE, TARN_NAMED("Sample.name"));
TARN_INDEX(ByCode, Sample, code);
TARN_INDEX(ByItem, Sample, TARN_EVERY(pockets.item), TARN_SPARSE);
TARN_INDEX(BySecondPart, Sample, pockets[1].part);

static tarn_id put(fixture *f, Sample sample) {
    tarn_id id;
    OK(tarn_declare(f->world, TARN_SCHEMA(Jar)));
    OK(tarn_spawn(f->direct, Jar, &id, TARN_VALUE(Sample, &sample)));
    return id;
}
#define JAR(...) put(f, (Sample){__VA_ARGS__})

// Each of the entities has one of the keys, which ascend unless their ranks are the same.
static void check_every_range(fixture *f, const tarn_index *index, const tarn_datum *keys, const int *ranks,
                              const tarn_id *ids, size_t count) {
    OK(tarn_declare(f->world, (tarn_schema){&(tarn_schema_item){.index = index}, 1}));
    for (size_t n = 0; n < count * count * 8; n++) {
        size_t from = n / 8 % count, to = n / 8 / count, found = 0;
        tarn_range range = {.from = keys[from],
                            .to = keys[to],
                            .exclude_from = n & 1,
                            .exclude_to = n & 2,
                            .descending = n & 4};
        tarn_id expected[16];
        for (size_t step = 0; step < count; step++) {
            size_t i = range.descending ? count - 1 - step : step;
            if (ranks[i] >= ranks[from] + range.exclude_from && ranks[i] <= ranks[to] - range.exclude_to)
                expected[found++] = ids[i];
        }
        test_note("%s, range %zu", index->name, n);
        check_order(tarn_iterate_index(f->direct, index, &range, NULL), expected, found);
    }
}

WORLD_TEST(negative_huge_zero_infinite_and_nan_keys_are_in_one_order) {
    enum { COUNT = 9 };
    static const double reals[COUNT] = {-INFINITY, -2.5, -1e-40, 0.0, -0.0, 1e-40, INFINITY, NAN, -NAN};
    static const int real_ranks[COUNT] = {0, 1, 2, 3, 3, 4, 5, 6, 6},
                     ranks[COUNT] = {0, 1, 2, 3, 4, 5, 6, 7, 8};
    static const int64_t wides[COUNT] = {INT64_MIN, INT64_MIN + 1, -256, -1, 0, 1, 255, 256, INT64_MAX};
    static const uint64_t bigs[COUNT] = {
        0, 1, 256, 1ull << 32, INT64_MAX, 1ull << 63, (1ull << 63) + 1, UINT64_MAX - 1, UINT64_MAX};
    tarn_datum keys[3][COUNT];
    tarn_id ids[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        ids[i] = JAR(wides[i], bigs[i], reals[i], (float)reals[i], .flag = false);
        keys[0][i] = tarn_int(wides[i]);
        keys[1][i] = tarn_uint(bigs[i]);
        keys[2][i] = tarn_float(reals[i]);
    }
    check_every_range(f, I(ByWide), keys[0], ranks, ids, COUNT);
    check_every_range(f, I(ByBig), keys[1], ranks, ids, COUNT);
    check_every_range(f, I(ByReal), keys[2], real_ranks, ids, COUNT);
    check_every_range(f, I(BySingle), keys[2], real_ranks, ids, COUNT);
}

WORLD_TEST(a_bound_need_not_fit_its_field) {
    tarn_id low = JAR(.tiny = -128), middle = JAR(.tiny = 3, .flag = true), high = JAR(.tiny = 127);
    DECLARE(f, ByTiny);
    CHECK_ORDER(
        f->direct, ByTiny,
        RANGE(.from = tarn_int(-500), .exclude_from = true, .to = tarn_uint(UINT64_MAX), .exclude_to = true),
        low, middle, high);
    CHECK_ORDER(f->direct, ByTiny, RANGE(.from = tarn_int(128)));
    CHECK_ORDER(f->direct, ByTiny, RANGE(.to = tarn_int(-129), .descending = true));
    CHECK_EQ(FOUND(f->direct, ByTiny, 127 + 256), 0);
    DECLARE(f, ByFlag);
    CHECK_ORDER(f->direct, ByFlag, NULL, low, high, middle);
    CHECK_ORDER(f->direct, ByFlag, RANGE(.equal = TARN_KEY(false), .from = tarn_int(0)), high);
    CHECK_ORDER(f->direct, ByFlag, RANGE(.equal = TARN_KEY(2), .from = tarn_int(0)));
    CHECK_EQ(FOUND(f->direct, ByFlag, true), middle);
    CHECK_EQ(FOUND(f->direct, ByFlag, false, (int8_t)127), high);
}

WORLD_TEST(strings_are_ordered_by_their_bytes_up_to_the_terminator) {
    tarn_id empty = JAR(.name = {0, 'z'}), upper = JAR(.name = "Ann"), ann = JAR(.name = "ann"),
            anna = JAR(.name = {'a', 'n', 'n', 'a'}), high = JAR(.name = "\xff");
    DECLARE(f, ByName);
    DECLARE(f, ByAnyCase);
    CHECK_ORDER(f->direct, ByName, NULL, empty, upper, ann, anna, high);
    CHECK_ORDER(f->direct, ByName, RANGE(.prefix = tarn_text("an")), ann, anna);
    CHECK_ORDER(f->direct, ByName,
                RANGE(.prefix = tarn_text("an"), .from = tarn_text("ann"), .exclude_from = true), anna);
    CHECK_ORDER(f->direct, ByName, RANGE(.prefix = tarn_text("annas")));
    CHECK_ORDER(f->direct, ByName, RANGE(.from = tarn_text("annas")), high);
    CHECK_ORDER(f->direct, ByName, RANGE(.to = tarn_bytes("ann\0x", 5), .exclude_to = true), empty, upper,
                ann);
    CHECK_ORDER(f->direct, ByAnyCase, RANGE(.prefix = tarn_text("AN"), .descending = true), anna, ann, upper);
    CHECK_EQ(FOUND(f->direct, ByName, ""), empty);
    CHECK_EQ(FOUND(f->direct, ByName, "anna"), anna);
    CHECK_EQ(FOUND(f->direct, ByName, "annas"), 0);
    CHECK_EQ(FOUND(f->direct, ByAnyCase, "aNN"), upper);
}

WORLD_TEST(every_byte_of_a_bytes_field_counts) {
    tarn_id first = JAR(.code = {0, 1}), second = JAR(.code = {7, 0}), third = JAR(.code = {7, 200});
    DECLARE(f, ByCode);
    CHECK_EQ(FOUND(f->direct, ByCode, tarn_bytes("\0\1", 2)), first);
    CHECK_EQ(FOUND(f->direct, ByCode, tarn_bytes("\7", 1)), 0);
    CHECK_ORDER(f->direct, ByCode, RANGE(.prefix = tarn_bytes("\7", 1)), second, third);
    CHECK_ORDER(f->direct, ByCode, RANGE(.to = tarn_bytes("\7", 1)), first);
}

WORLD_TEST(an_array_of_structs_gives_a_key_for_each_element) {
    tarn_id sword = spawn(f->direct, A(Ship), 1), shield = spawn(f->direct, A(Ship), 2);
    tarn_id both = JAR(.pockets = {{1, shield}, {2, sword}, {3, shield}}),
            one = JAR(.pockets[2].item = shield);
    JAR(.pockets[1].part = -4);
    DECLARE(f, ByItem);
    DECLARE(f, BySecondPart);
    CHECK_ORDER(f->direct, ByItem, NULL, both, one);
    CHECK_ORDER(f->direct, ByItem, RANGE(.equal = TARN_KEY(shield)), both, one);
    CHECK_ORDER(f->direct, ByItem, RANGE(.equal = TARN_KEY(0)));
    CHECK_EQ(FOUND(f->direct, BySecondPart, 2), both);
    CHECK_EQ(FOUND(f->direct, BySecondPart, 3), 0);
    OK(tarn_set(f->direct, both, Sample, &(Sample){.pockets[0].item = shield}));
    CHECK_ORDER(f->direct, ByItem, RANGE(.equal = TARN_KEY(shield)), both, one);
    CHECK_EQ(FOUND(f->direct, ByItem, sword), 0);
}

WORLD_TEST(a_query_gives_a_loop_its_filter_and_columns) {
    DECLARE(f, ByGold);
    tarn_id ship = spawn(f->direct, A(Ship), 30), port = spawn(f->direct, A(Port), 20),
            tanker = spawn(f->direct, A(Tanker), 10), hidden = spawn(f->direct, A(Ship), 40);
    OK(tarn_disable(f->direct, hidden, Wallet));
    CHECK_ORDER(f->direct, ByGold, NULL, tanker, port, ship, hidden);
    tarn_query *ships = QUERY(f, .archetype = A(Ship), .with = TARN_TYPES(Wallet));
    tarn_access txn = BEGIN(f);
    int64_t digits = 0;
    tarn_iter it = tarn_iterate_index(txn, I(ByGold), NULL, ships);
    while (tarn_next(&it)) {
        Wallet *wallets = tarn_column_mut(&it, Wallet);
        for (size_t i = 0; i < it.count; wallets[i++].gold += 100) digits = digits * 100 + wallets[i].gold;
    }
    OK(it.status);
    CHECK_EQ(digits, 1030);
    CHECK_ORDER(txn, ByGold, NULL, port, hidden, tanker, ship);
}

WORLD_TEST(an_estimate_is_near_the_truth) {
    spawn_many(f->direct, A(Ship), 20000, 0, NULL);
    DECLARE(f, ByGold);
    tarn_accessor *accessor = tarn_accessor_of(f->direct);
    tarn_comp *wallet;
    OK(tarn_resolve_component(accessor, C(Wallet), &wallet));
    for (int64_t count = 1; count < 19000; count *= 3) {
        uint64_t estimate;
        OK(tarn_index_estimate(accessor, tarn_first_index(wallet),
                               RANGE(.from = tarn_int(1000), .to = tarn_int(999 + count)), &estimate));
        CHECK(estimate >= (uint64_t)count * 9 / 10 && estimate <= (uint64_t)count * 11 / 10);
    }
}

WORLD_TEST(a_bad_question_is_refused_by_name) {
    tarn_id id = 7;
    CHECK_FAILS(tarn_lookup(f->direct, ByGold, &id, 1), TARN_INVALID,
                "the index ByGold is not declared in this world: put it in the schema with TARN_WITH_INDEX");
    CHECK_EQ(id, 0);
    DECLARE(f, ByGold);
    DECLARE(f, ByFlag);
    CHECK_FAILS(tarn_lookup(f->direct, ByGold, &id, 1), TARN_NOT_FOUND,
                "no entity has the key 1 in the index ByGold");
    CHECK_FAILS(tarn_lookup(f->direct, ByGold, &id, "one"), TARN_INVALID,
                "gold must be compared with an integer");
    CHECK_FAILS(tarn_lookup(f->direct, ByGold, &id, 1, 2), TARN_INVALID, "was given more");
    CHECK_FAILS(tarn_lookup(f->direct, ByGold, NULL, 1), TARN_INVALID, "a place for the id");
    CHECK_FAILS(tarn_lookup_key(f->direct, NULL, NULL, 0, &id), TARN_INVALID, "the index is null");
    CHECK_FAILS(tarn_lookup((tarn_access){0}, ByGold, &id, 1), TARN_INVALID, "never opened");
    const struct {
        tarn_range range;
        tarn_status status;
        const char *words;
    } cases[] = {
        {{.prefix = tarn_int(1)}, TARN_INVALID, "must be a text"},
        {{.equal = TARN_KEY(1, 2), .to = tarn_int(1)}, TARN_INVALID, "was given more"},
        {{.equal[1] = tarn_int(1)}, TARN_INVALID, "leaves out"},
        {{.from = tarn_float(1.5)}, TARN_INVALID, "an integer"},
        {{.reserved[3] = 1}, TARN_UNSUPPORTED, "does not know"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        tarn_iter it;
        CHECK_FAILS((it = tarn_iterate_index(f->direct, I(ByFlag), &cases[i].range, NULL)).status,
                    cases[i].status, cases[i].words);
        CHECK(!tarn_next(&it));
        CHECK_EQ(tarn_iter_end(&it), cases[i].status);
    }
}
