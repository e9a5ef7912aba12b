// Each size and count in a backup or an archive is made false in turn, with every checksum valid.
#include "tests/fuzz/packs.h"

#include "durability/src/backup.h"
#include "durability/src/piece.h"
#include "tests/fuzz/lie.h"

#define PIECE SAMPLE_ARCHIVE "/0000000003-00000000000000000000.tarnlog"

static contents file;

// It is refused having read a few chunks, and with little more memory than a true one takes.
static void check_refused(const char *path, bool packed, size_t at, size_t width, uint64_t lie,
                          tarn_status status, const char *words) {
    stage *s = start_lie(BACKED_UP_WORLD);
    test_note("%s at %zu is %" PRIu64, path, at, lie);
    load_contents(s, path, packed, &file);
    memcpy(file.bytes + at, &lie, width);
    store_contents(s, &file);
    sim_disk_plan(&s->disk, (sim_plan){.kinds = SIM_READ});
    CHECK_EQ(restore_sample(s, 0), status);
    CHECK_CONTAINS(tarn_message(), path);
    CHECK_CONTAINS(tarn_message(), words);
    CHECK(s->peak_heap < MIB && !s->ran_out && s->disk.calls < 100);
}

TEST(a_chunk_unpacks_to_the_size_that_it_states_and_to_no_more_than_the_limit) {
    const char *const paths[] = {SAMPLE_BACKUP, PIECE};
    const size_t size = sizeof(tarn_pack_header), packed_size = size + 4;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        uint32_t truth = get_u32(file_at(sample(BACKED_UP_WORLD), paths[i]).items + size);
        check_refused(paths[i], true, size, 4, MIB + 1, TARN_CORRUPT, "past the limit of 1 MiB");
        check_refused(paths[i], true, size, 4, UINT32_MAX, TARN_CORRUPT, "past the limit of 1 MiB");
        check_refused(paths[i], true, packed_size, 4, 1 << 30, TARN_CORRUPT, "past the limit of 1 MiB");
        check_refused(paths[i], true, size, 4, truth - 1, TARN_CORRUPT, "the size that it states");
        check_refused(paths[i], true, size, 4, truth + 1, TARN_CORRUPT, "the size that it states");
        check_refused(paths[i], true, size, 4, 0, TARN_CORRUPT, "the size that it states");
    }
}

TEST(a_newer_pack_is_refused_by_name) {
    check_refused(SAMPLE_BACKUP, true, offsetof(tarn_pack_header, version), 4, 2, TARN_UNSUPPORTED,
                  "version 2");
    stage *s = start_lie(BACKED_UP_WORLD);
    load_contents(s, PIECE, true, &file);
    file.bytes[offsetof(tarn_pack_header, features)] = 32;
    memcpy(file.bytes + offsetof(tarn_pack_header, newest_feature), "ciphers", 8);
    store_contents(s, &file);
    CHECK_EQ(restore_sample(s, 0), TARN_UNSUPPORTED);
    CHECK_CONTAINS(tarn_message(), "feature \"ciphers\"");
}

TEST(a_false_size_or_count_in_a_backup_is_refused) {
    const size_t pages = offsetof(tarn_backup_head, pages),
                 catalog = offsetof(tarn_backup_head, catalog_size);
    load_contents(start_lie(BACKED_UP_WORLD), SAMPLE_BACKUP, false, &file);
    const uint64_t count = get_u64(file.bytes + pages);
    const size_t record = sizeof(tarn_backup_head) + get_u64(file.bytes + catalog),
                 label = file.size - sizeof(tarn_page_label) - TARN_PAGE_SIZE;
    check_refused(SAMPLE_BACKUP, false, catalog, 8, (1 << 30) + 1, TARN_CORRUPT, "past the limit of 1 GiB");
    check_refused(SAMPLE_BACKUP, false, catalog, 8, 1 << 30, TARN_CORRUPT, "end too soon");
    check_refused(SAMPLE_BACKUP, false, record, 4, (1 << 30) + 1, TARN_CORRUPT, "past the limit of 1 GiB");
    check_refused(SAMPLE_BACKUP, false, record, 4, 1 << 30, TARN_CORRUPT, "end too soon");
    check_refused(SAMPLE_BACKUP, false, record, 4, 7, TARN_CORRUPT, "malformed");
    check_refused(SAMPLE_BACKUP, false, pages, 8, UINT64_MAX, TARN_CORRUPT, "end too soon");
    check_refused(SAMPLE_BACKUP, false, pages, 8, count - 1, TARN_CORRUPT, "more follows");
    check_refused(SAMPLE_BACKUP, false, label, 8, 0, TARN_CORRUPT, "out of order");
    check_refused(SAMPLE_BACKUP, false, label + 8, 8, (uint64_t)1 << 36, TARN_CORRUPT, "impossible place");
}

TEST(a_false_count_or_place_in_the_archive_is_refused) {
    check_refused(PIECE, false, offsetof(tarn_piece_head, limit_count), 4, 65537, TARN_CORRUPT,
                  "counts more");
    check_refused(PIECE, false, offsetof(tarn_piece_head, size_count), 4, 4097, TARN_CORRUPT, "counts more");
    check_refused(PIECE, false, offsetof(tarn_piece_head, offset), 8, 8, TARN_CORRUPT, "that its name says");
    check_refused(PIECE, false, sizeof(tarn_piece_head) + 8, 8, UINT64_MAX, TARN_CORRUPT,
                  "keys is malformed");
}
