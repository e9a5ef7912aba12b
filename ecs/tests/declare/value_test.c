#include "ecs/tests/declare/layouts.h"

#include <math.h>

typedef struct {
    char mark;
    Sailor crew[2];
    char flags[2][4];
    uint8_t levels[3];
} Deck;
TARN_COMPONENT(Deck, TARN_VERSIONED, mark, TARN_NESTED(crew, Sailor), TARN_STRINGS(flags), levels);

static bool same(const tarn_component *component, const void *a, const void *b) {
    bool equal = tarn_value_equal(component, a, b);
    CHECK_EQ(tarn_value_digest(component, a, 9) == tarn_value_digest(component, b, 9), equal);
    return equal;
}

TEST(every_byte_counts_but_padding_and_what_follows_a_terminator) {
    // One character for each byte of a Deck: '.' is padding, '0' a terminator and '-' what follows one.
    static const char map[] = "m......."
                              "ab0--...hhhhhhhhaa......"
                              "cdefg...iiiiiiiibb......"
                              "0---wxyz"
                              "lmn.....";
    REQUIRE_EQ(sizeof map - 1, sizeof(Deck));
    char value[sizeof(Deck)], changed[sizeof(Deck)];
    for (size_t i = 0; i < sizeof value; i++) value[i] = (char)(map[i] == '0' ? 0 : map[i]);
    for (size_t i = 0; i < sizeof value; i++) {
        test_note("byte %zu", i);
        memcpy(changed, value, sizeof value);
        changed[i] = '!';
        CHECK_EQ(same(TARN_COMPONENT_OF(Deck), value, changed), map[i] == '.' || map[i] == '-');
    }
}

TEST(values_that_trade_places_differ) {
    CHECK(!same(TARN_COMPONENT_OF(Position), &(Position){1, 2, 3}, &(Position){2, 1, 3}));
    const tarn_component *deck = TARN_COMPONENT_OF(Deck);
    CHECK(!same(deck, &(Deck){.flags = {"ab", "c"}}, &(Deck){.flags = {"a", "bc"}}));
    CHECK(!same(deck, &(Deck){.flags = {"", "c"}}, &(Deck){.flags = {"c", ""}}));
    CHECK(!same(deck, &(Deck){.crew = {{.age = 1}, {.age = 2}}}, &(Deck){.crew = {{.age = 2}, {.age = 1}}}));
}

TEST(floats_compare_by_their_bits) {
    CHECK(same(TARN_COMPONENT_OF(Position), &(Position){NAN, 2, 3}, &(Position){NAN, 2, 3}));
    CHECK(!same(TARN_COMPONENT_OF(Position), &(Position){0.0f, 2, 3}, &(Position){-0.0f, 2, 3}));
}

TEST(tags_are_equal_and_need_no_value) {
    CHECK(same(TARN_COMPONENT_OF(Cursed), NULL, NULL));
}

TEST(a_digest_depends_on_its_seed_and_not_on_the_order_of_fields) {
    typedef struct {
        float z, x, y;
    } Shuffled;
    TARN_COMPONENT(Shuffled, TARN_VERSIONED, y, z, x);
    uint64_t digest = tarn_value_digest(TARN_COMPONENT_OF(Position), &(Position){1, 2, 3}, 5);
    CHECK_EQ(tarn_value_digest(TARN_COMPONENT_OF(Shuffled), &(Shuffled){3, 1, 2}, 5), digest);
    CHECK(tarn_value_digest(TARN_COMPONENT_OF(Position), &(Position){1, 2, 3}, 6) != digest);
}

TEST(a_string_may_fill_its_field_and_a_longer_one_changes_nothing) {
    Deck deck = {.flags = {"old", "far"}};
    CHECK_EQ(TARN_SET_STRING(deck.flags[0], "full"), TARN_OK);
    CHECK_EQ(TARN_STRING_LENGTH(deck.flags[0]), 4);
    CHECK_FAILS(TARN_SET_STRING(deck.flags[0], "longer"), TARN_LIMIT,
                "\"longer\" has 6 bytes, and its field holds 4");
    CHECK_FAILS(TARN_SET_STRING(deck.flags[0], NULL), TARN_INVALID, "the text is null");
    CHECK_FAILS(tarn_string_set(NULL, 4, "a"), TARN_INVALID, "the field is null");
    CHECK_MEM(deck.flags, "fullfar", 8);
}

TEST(a_short_string_clears_the_rest_of_its_field) {
    char field[6] = "abcde";
    CHECK_EQ(TARN_SET_STRING(field, field + 3), TARN_OK);
    CHECK_MEM(field, "de\0\0\0", 6);
    CHECK_EQ(TARN_STRING_LENGTH(field), 2);
}
