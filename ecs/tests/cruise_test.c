// The short ways through loops and through runs of like changes give what the long ways do.
#include "ecs/tests/fixture.h"

enum { FLEET = 70000 }; // past a page of marks

static tarn_id ids[FLEET];
static bool dead[FLEET], heated[FLEET], fuelled[FLEET];

// One in `odds` starts a stretch of up to `longest`.
static void scatter(bool *flags, uint64_t odds, uint64_t longest, uint64_t *random) {
    for (size_t i = 0, left = 0; i < FLEET; i++) {
        if (!left && test_random(random) % odds == 0) left = 1 + test_random(random) % longest;
        flags[i] = left > 0;
        left -= flags[i];
    }
}

static void launch(fixture *f, uint64_t odds, uint64_t longest) {
    uint64_t random = test_seed(odds);
    spawn_many(f->direct, A(Ship), FLEET, 0, ids);
    scatter(heated, odds, longest, &random);
    scatter(dead, 4 * odds, 3, &random);
    scatter(fuelled, 2, 4000, &random);
    for (size_t i = 0; i < FLEET; i++) {
        if (heated[i]) OK(tarn_add(f->direct, ids[i], VALUE(Heat, 0)));
        if (!fuelled[i]) OK(tarn_disable(f->direct, ids[i], Fuel));
        if (dead[i]) OK(tarn_destroy(f->direct, ids[i]));
    }
}

// A borrow keeps the second loop off the short way.
static void check_runs(fixture *f, tarn_query *query, bool with_heat) {
    tarn_access slow = open_direct(f);
    tarn_iter it = tarn_iterate(f->direct, query), other = tarn_iterate(slow, query);
    size_t next = 0;
    while (tarn_next(&it)) {
        const Fuel *fuel = tarn_column(&it, Fuel), *borrowed;
        const tarn_id *run = tarn_ids(&it);
        OK(tarn_borrow(slow, run[0], Fuel, &borrowed));
        REQUIRE(tarn_next(&other));
        REQUIRE_EQ(other.count, it.count);
        for (size_t i = 0; i < it.count; i++, next++) {
            while (next < FLEET && (dead[next] || !fuelled[next] || heated[next] != with_heat)) next++;
            REQUIRE(next < FLEET && run[i] == ids[next] && fuel[i].litres == (int64_t)next + 1);
        }
    }
    CHECK(!it.status && !tarn_next(&other) && !other.status);
    for (; next < FLEET; next++) REQUIRE(dead[next] || !fuelled[next] || heated[next] != with_heat);
    tarn_access_close(slow);
}

static void check_both_filters(fixture *f, uint64_t odds, uint64_t longest) {
    launch(f, odds, longest);
    check_runs(f, QUERY(f, .with = TARN_TYPES(Fuel, Heat)), true);
    check_runs(f, QUERY(f, .with = TARN_TYPES(Fuel), .without = TARN_TYPES(Heat)), false);
}

WORLD_TEST(rare_matches_come_in_the_same_runs_either_way) {
    check_both_filters(f, 3000, 2);
}

WORLD_TEST(common_matches_come_in_the_same_runs_either_way) {
    check_both_filters(f, 10, 3);
}

WORLD_TEST(alternating_matches_come_in_the_same_runs_either_way) {
    check_both_filters(f, 2, 1);
}

WORLD_TEST(a_run_that_is_longer_than_the_look_ahead_is_cut_only_by_pages) {
    spawn_many(f->direct, A(Ship), FLEET, 0, ids);
    for (size_t i = 0; i < FLEET; i++) {
        heated[i] = false;
        fuelled[i] = true;
        if ((dead[i] = i == 2 || i == 9 || i == FLEET - 100)) OK(tarn_destroy(f->direct, ids[i]));
    }
    check_runs(f, QUERY(f, .with = TARN_TYPES(Fuel)), false);
}

WORLD_TEST(long_matches_come_in_the_same_runs_either_way) {
    check_both_filters(f, 300, 5000);
}

WORLD_TEST(a_loop_over_scattered_rows_misses_one_that_is_destroyed_just_ahead_of_it) {
    spawn_many(f->direct, A(Ship), 1000, 0, ids);
    for (size_t i = 0; i < 1000; i += 10) OK(tarn_add(f->direct, ids[i], VALUE(Heat, 1)));
    tarn_access snapshot = open_snapshot(f);
    tarn_query *query = QUERY(f, .with = TARN_TYPES(Heat));
    tarn_iter it = tarn_iterate(f->direct, query), old = tarn_iterate(snapshot, query);
    for (size_t i = 0; i < 1000; i += 10) {
        if (i == 50) OK(tarn_destroy(f->direct, ids[50]));
        if (i != 50) REQUIRE(tarn_next(&it) && it.count == 1 && *tarn_ids(&it) == ids[i]);
        REQUIRE(tarn_next(&old) && old.count == 1 && *tarn_ids(&old) == ids[i]);
    }
    CHECK(!tarn_next(&it) && !tarn_next(&old));
}

typedef enum deed { ADD_HEAT, REMOVE_HEAT, DISABLE_HEAT, ENABLE_HEAT, CURSE, DESTROY, DEEDS } deed;

static tarn_status commit_deed(tarn_access access, deed what, tarn_id id, int64_t value) {
    switch (what) {
    case ADD_HEAT:
        return value % 50 ? tarn_add(access, id, VALUE(Heat, value))
                          : tarn_add(access, id, TARN_DEFAULT(Heat));
    case REMOVE_HEAT: return tarn_remove(access, id, Heat);
    case DISABLE_HEAT: return tarn_disable(access, id, Heat);
    case ENABLE_HEAT: return tarn_enable(access, id, Heat);
    case CURSE: return tarn_add(access, id, TARN_DEFAULT(Cursed));
    default: return tarn_destroy(access, id);
    }
}

// Only a single-threaded world takes the short way.
TEST(like_changes_to_neighbours_end_as_they_do_in_a_threaded_world) {
    enum { SHIPS = 9000 };
    static fixture worlds[2];
    for (int w = 0; w < 2; w++) {
        fixture_open(&worlds[w], w ? "single" : "threaded", (tarn_world_options){0});
        spawn_many(worlds[w].direct, A(Ship), SHIPS, 0, ids);
    }
    uint64_t random = test_seed(3), at = 0;
    deed what = ADD_HEAT;
    for (int64_t step = 0; step < 60000; step++) {
        uint64_t event = test_random(&random) % 1000;
        if (event < 8) what = (deed)(test_random(&random) % DEEDS);
        if (event < 2) at = test_random(&random);
        at = (at + SHIPS - 3 + test_random(&random) % 8) % SHIPS;
        tarn_status statuses[2];
        for (int w = 0; w < 2; w++) {
            if (event == 10) OK(tarn_fence(worlds[w].world));
            if (event == 11) OK(tarn_trim(worlds[w].world));
            statuses[w] = commit_deed(worlds[w].direct, what, ids[at], step);
        }
        test_note("step %d", (int)step);
        REQUIRE_EQ(statuses[0], statuses[1]);
    }
    CHECK_EQ(digest_of(worlds[0].direct), digest_of(worlds[1].direct));
    CHECK_EQ(tarn_last_commit(worlds[0].world), tarn_last_commit(worlds[1].world));
    for (int w = 0; w < 2; w++) fixture_close(&worlds[w]);
}

WORLD_TEST(a_like_change_after_a_trim_finds_its_pages_again) {
    spawn_many(f->direct, A(Ship), 3, 0, ids);
    OK(tarn_add(f->direct, ids[0], VALUE(Heat, 1)));
    OK(tarn_remove(f->direct, ids[0], Heat));
    OK(tarn_trim(f->world));
    CHECK_EQ(tarn_remove(f->direct, ids[1], Heat), TARN_ABSENT);
    for (int i = 0; i < 3; i++) OK(tarn_destroy(f->direct, ids[i]));
    OK(tarn_trim(f->world));
    CHECK_EQ(tarn_destroy(f->direct, ids[1]), TARN_NOT_FOUND);
}
