#include "foundation/src/bitset.h"
#include "foundation/tests/fixture.h"

TEST(every_span_of_bits_is_built_and_measured) {
    for (unsigned first = 0; first < 64; first++) {
        uint64_t expected = 0;
        for (unsigned count = 1; first + count <= 64; count++) {
            expected |= bit_of(first + count - 1);
            CHECK_EQ(bit_span(first, count), expected);
            CHECK_EQ(lowest_bit(expected), first);
            CHECK_EQ(count_bits(expected), count);
            CHECK_EQ(bit_run(expected, first), count);
        }
    }
    CHECK_EQ(bit_run(0xf6, 1), 2);
    CHECK_EQ(bit_run(0xf6, 3), 0);
}

TEST(a_zeroed_bit_set_is_empty) {
    tarn_bitset set = {0};
    CHECK(!tarn_bitset_has(&set, 0));
    CHECK_EQ(tarn_bitset_next(&set, 0), TARN_NO_BIT);
    CHECK_EQ(tarn_bitset_next(&set, UINT64_MAX), TARN_NO_BIT);
}

// Wide enough for several words of the summary.
enum { MEMBERS = 5 * 4096, STEPS = 4000 };

static uint64_t model_next(const bool *model, uint64_t from) {
    const bool *found = memchr(model + from, true, MEMBERS - from);
    return found ? (uint64_t)(found - model) : TARN_NO_BIT;
}

// Taking the next member out in `removals` of 8 steps decides how sparse the set stays.
static void change_both(tarn_bitset *set, bool *model, uint64_t member, unsigned removals, uint64_t *random) {
    uint64_t choice = test_random(random) % 8;
    if (choice < removals) {
        if (model_next(model, member) != TARN_NO_BIT) member = model_next(model, member);
        tarn_bitset_remove(set, member);
        model[member] = false;
    } else if (choice < 7) {
        tarn_bitset_add(set, member);
        model[member] = true;
    } else {
        uint64_t bits = test_random(random) % 2 ? bit_of(test_random(random)) | bit_of(member) : 0;
        tarn_bitset_put_word(set, member / 64, bits);
        for (uint64_t bit = 0; bit < 64; bit++) model[member / 64 * 64 + bit] = bits >> bit & 1;
    }
}

TEST_VARIANTS(a_growing_bit_set_agrees_with_an_array, "dense", "sparse") {
    fixture f;
    fixture_init(&f);
    tarn_bitset set = {0};
    bool model[MEMBERS] = {0};
    uint64_t random = 11;
    for (uint64_t step = 1; step <= STEPS; step++) {
        test_note("step %" PRIu64, step);
        uint64_t member = test_random(&random) % (MEMBERS * step / STEPS);
        REQUIRE_EQ(tarn_bitset_reserve(&f.env, &set, member + 1), TARN_OK);
        change_both(&set, model, member, strcmp(variant, "dense") ? 6 : 1, &random);
        uint64_t probes[] = {0, member, test_random(&random) % MEMBERS};
        for (size_t i = 0; i < COUNT_OF(probes); i++) {
            REQUIRE_EQ(tarn_bitset_has(&set, probes[i]), model[probes[i]]);
            REQUIRE_EQ(tarn_bitset_next(&set, probes[i]), model_next(model, probes[i]));
        }
    }
    tarn_bitset_free(&f.env, &set);
    CHECK_EQ(f.allocations, 0);
}

TEST(a_bit_set_that_cannot_grow_keeps_its_members) {
    fixture f;
    fixture_init(&f);
    tarn_bitset set = {0};
    REQUIRE_EQ(tarn_bitset_reserve(&f.env, &set, 100), TARN_OK);
    REQUIRE(set.words);
    tarn_bitset_add(&set, 99);
    f.out_of_memory = true;
    CHECK_EQ(tarn_bitset_reserve(&f.env, &set, 128), TARN_OK);
    CHECK_EQ(tarn_bitset_reserve(&f.env, &set, 129), TARN_NO_MEMORY);
    CHECK_EQ(tarn_bitset_next(&set, 0), 99);
    tarn_bitset_free(&f.env, &set);
}
