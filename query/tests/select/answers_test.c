#include <float.h>
#include <math.h>

#include "query/tests/select/market.h"

WORLD_TEST(first_least_and_greatest_break_ties_by_id) {
    tarn_id low = spawn(f->direct, A(Ship), 3), high = spawn(f->direct, A(Ship), 9),
            low_too = spawn(f->direct, A(Ship), 3), high_too = spawn(f->direct, A(Ship), 9), id;
    tarn_query *plain = QUERY(f, .with = TARN_TYPES(Wallet));
    Wallet wallet;
    OK(tarn_min(f->direct, plain, Wallet, gold, &wallet, &id));
    CHECK(wallet.gold == 3 && id == low);
    OK(tarn_max(f->direct, plain, Wallet, gold, &wallet, &id));
    CHECK(wallet.gold == 9 && id == high_too);
    OK(tarn_first(f->direct, plain, &id));
    CHECK_EQ(id, low);
    tarn_query *middle = SELECT(f, .order_by = {TARN_DESC(Wallet, gold)}, .offset = 1, .limit = 2);
    OK(tarn_first(f->direct, middle, &id));
    CHECK_EQ(id, high);
    OK(tarn_min(f->direct, middle, Wallet, gold, &wallet, &id));
    CHECK_EQ(id, low_too);
}

WORLD_TEST(an_answer_needs_an_entity_and_a_field_that_the_query_reads) {
    tarn_id id = spawn(f->direct, A(Ship), 3);
    tarn_query *query = QUERY(f, .with = TARN_TYPES(Wallet), .optional = TARN_TYPES(Cargo, Route));
    tarn_datum sum;
    CHECK_FAILS(tarn_max(f->direct, query, Cargo, tons, &(Cargo){0}, &id), TARN_NOT_FOUND, "has a Cargo");
    CHECK_EQ(id, 0);
    OK(tarn_sum(f->direct, query, Cargo, tons, &sum));
    CHECK(sum.kind == TARN_DATUM_INT && sum.i == 0);
    CHECK_FAILS(tarn_first(f->direct, SELECT(f, .offset = 1), &id), TARN_NOT_FOUND, "no entity");
    CHECK_FAILS(tarn_sum(f->direct, query, Fuel, litres, &sum), TARN_INVALID, "does not read Fuel");
    CHECK_FAILS(tarn_sum(f->direct, query, Route, home, &sum), TARN_INVALID, "not a number");
    CHECK_FAILS(tarn_field_min(f->direct, query, C(Wallet), "silver", NULL, NULL), TARN_INVALID, "silver");
    CHECK_FAILS(tarn_sum(f->direct, query, Wallet, gold, NULL), TARN_INVALID, "null");
    CHECK_FAILS(tarn_first(f->direct, query, NULL), TARN_INVALID, "null");
    CHECK_FAILS(tarn_first(f->direct, NULL, &id), TARN_INVALID, "null");
    CHECK_FAILS(tarn_first((tarn_access){0}, query, &id), TARN_INVALID, "never opened");
}

WORLD_TEST(a_sum_of_integers_overflows_only_if_its_total_does) {
    tarn_query *query = QUERY(f, .with = TARN_TYPES(Wallet));
    tarn_datum sum;
    for (int i = 0; i < 2; i++) hire(f, (Player){.guild = 1}, INT64_MAX);
    CHECK_FAILS(tarn_sum(f->direct, query, Wallet, gold, &sum), TARN_LIMIT, "does not fit");
    hire(f, (Player){.guild = 1}, INT64_MIN);
    OK(tarn_sum(f->direct, query, Wallet, gold, &sum));
    CHECK_EQ(sum.i, INT64_MAX - 1);
}

#define SUM(...) sum_scores(f, (const double[]){__VA_ARGS__}, LENGTH(((const double[]){__VA_ARGS__})))
static double sum_scores(fixture *f, const double *scores, size_t count) {
    tarn_datum sum;
    for (size_t i = 0; i < count; i++) hire(f, (Player){.score = scores[i]}, 1);
    tarn_query *query = QUERY(f, .with = TARN_TYPES(Player));
    OK(tarn_sum(f->direct, query, Player, score, &sum));
    OK(tarn_destroy_matching(f->direct, query, NULL));
    CHECK_EQ(sum.kind, TARN_DATUM_FLOAT);
    return sum.f;
}

WORLD_TEST(a_sum_of_floats_is_rounded_only_once) {
    CHECK(SUM(1e300, 1, -1e300) == 1);
    CHECK(SUM(DBL_MAX, DBL_MAX, -DBL_MAX) == DBL_MAX);
    CHECK(SUM(-DBL_MAX, -DBL_MAX) == -INFINITY);
    CHECK(SUM(DBL_MIN, -DBL_TRUE_MIN) == DBL_MIN - DBL_TRUE_MIN);
    CHECK(SUM(0x1p53, 1) == 0x1p53);
    CHECK(SUM(0x1p53, 3) == 0x1p53 + 4);
    CHECK(SUM(-0x1p53, -1, -DBL_TRUE_MIN) == -0x1p53 - 2);
    CHECK(SUM(0x1p53 - 1, 0.5) == 0x1p53);
    CHECK(SUM(INFINITY, -DBL_MAX) == INFINITY);
    CHECK(isnan(SUM(INFINITY, -INFINITY)) && isnan(SUM(1, NAN)));
}
