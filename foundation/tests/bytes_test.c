// Stored bytes and their checksum. The fixed values here are part of the file format.
#include "foundation/src/bytes.h"
#include "foundation/src/checksum.h"
#include "foundation/tests/fixture.h"

static const unsigned char record[] = {
    4, 3, 2, 1, 8, 7, 6, 5, 4, 3, 2, 0xf1, 4, 0, 't', 'a', 'r', 'n', 0, 0, 0, 0, 0, 0,
};

TEST(values_are_written_little_endian_with_no_padding) {
    fixture f;
    fixture_init(&f);
    tarn_writer writer = {.env = &f.env};
    tarn_put(&writer, NULL, 0);
    tarn_put_u32(&writer, 0x01020304);
    tarn_put_u64(&writer, 0xf102030405060708);
    tarn_put_string(&writer, "tarn");
    tarn_put_string(&writer, NULL);
    tarn_put(&writer, NULL, 2);
    CHECK_EQ(writer.status, TARN_OK);
    REQUIRE_EQ(writer.bytes.count, sizeof record);
    CHECK_MEM(writer.bytes.items, record, sizeof record);
    VECTOR_FREE(&f.env, writer.bytes);
}

TEST(a_record_cut_anywhere_reads_as_zero_from_there_on) {
    for (size_t size = 0; size <= sizeof record; size++) {
        test_note("size %zu", size);
        tarn_reader reader = {.at = record, .left = size};
        CHECK_EQ(tarn_take_u32(&reader), size >= 4 ? 0x01020304 : 0);
        CHECK_EQ(tarn_take_u64(&reader), size >= 12 ? 0xf102030405060708 : 0);
        CHECK_STR(tarn_take_string(&reader), size >= 19 ? "tarn" : "");
        CHECK_STR(tarn_take_string(&reader), "");
        CHECK(tarn_take(&reader, 2) == (size == sizeof record ? record + 22 : NULL));
        CHECK_EQ(reader.failed, size < sizeof record);
    }
}

TEST(a_string_must_end_exactly_where_its_length_says) {
    static const unsigned char bad[][6] = {
        {3, 0, 'a', 'b', 'c', 'd'}, {3, 0, 'a', 0, 'c', 0}, {255, 255, 'a'}};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        tarn_reader reader = {.at = bad[i], .left = sizeof bad[i]};
        CHECK_STR(tarn_take_string(&reader), "");
        CHECK(reader.failed);
    }
}

TEST(a_writer_keeps_its_first_failure) {
    fixture f;
    fixture_init(&f);
    tarn_writer writer = {.env = &f.env};
    tarn_put_u32(&writer, 5);
    f.out_of_memory = true;
    tarn_put(&writer, NULL, 1000);
    f.out_of_memory = false;
    tarn_put_u32(&writer, 6);
    CHECK_EQ(writer.status, TARN_NO_MEMORY);
    CHECK_EQ(writer.bytes.count, 4);
    VECTOR_FREE(&f.env, writer.bytes);
}

TEST(a_string_too_long_for_its_length_is_refused_and_not_cut) {
    static char text[UINT16_MAX + 2];
    memset(text, 'x', UINT16_MAX + 1);
    fixture f;
    fixture_init(&f);
    tarn_writer writer = {.env = &f.env};
    tarn_put_string(&writer, text + 1);
    CHECK_EQ(writer.status, TARN_OK);
    tarn_put_string(&writer, text);
    CHECK_EQ(writer.status, TARN_LIMIT);

    tarn_reader reader = {.at = writer.bytes.items, .left = writer.bytes.count};
    CHECK_STR(tarn_take_string(&reader), text + 1);
    CHECK_EQ(reader.left, 0);
    VECTOR_FREE(&f.env, writer.bytes);
}

// One size for each of XXH3's paths. The values are those of xxHash 0.8.1's shared library.
TEST(checksums_match_known_values) {
    static const struct {
        size_t size;
        uint64_t plain, seeded;
    } known[] = {
        {0, 0x2d06800538d394c2, 0xb5991a1202758c1d},    {3, 0x15f7093b173d005c, 0xd0f4aa7fc3561081},
        {8, 0xdec6a9a43575982e, 0x46dec95ab9a938e5},    {16, 0xa7683b861e585aa6, 0x69779dcd8d3a3f6b},
        {128, 0x6d0f64c82ddaad27, 0x38b0fa0dcfa60d5a},  {240, 0x22f28cbbfaf0447f, 0xe20acf0e4aa992e9},
        {1000, 0x84b0c79e3e1ac40e, 0x9fb55e1f8910434b}, {16384, 0x35b8e2c248a6f27a, 0xaf856b7f79cf79e9},
    };
    unsigned char storage[16384 + 1], *misaligned = storage + 1;
    for (size_t i = 0; i < 16384; i++) misaligned[i] = (i * 31 + 7) % 251;
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        CHECK_EQ(tarn_checksum(misaligned, known[i].size, 0), known[i].plain);
        CHECK_EQ(tarn_checksum(misaligned, known[i].size, 0x1234567890abcdef), known[i].seeded);
    }
    CHECK_EQ(tarn_checksum(NULL, 0, 0), known[0].plain);
}
