// What a fence logs: the values that were written in place, in groups of 512 rows, unaligned.
//
//   2   route
//   2   the component's number
//   3   the group's number
//   1   a bit for each of its 8 words of marks that is not zero
//   8   for each of those words: a bit for each of its 64 rows
// and then the value of each row whose bit is set.
#include "ecs/src/dirty.h"
#include "ecs/src/fresh.h"

typedef struct stored_group {
    uint16_t route, component;
    uint32_t number : 24, used : TARN_GROUP_WORDS;
} stored_group;

static uint64_t *words_of(const tarn_dirty_group *group) {
    return &group->page->words[(size_t)group->number * TARN_GROUP_WORDS % COUNT_OF(group->page->words)];
}

// The marked rows of a group that are yet to be visited.
typedef struct runs {
    const uint64_t *words;
    const tarn_geometry *geometry;
    uint64_t base;
    uint32_t left; // a bit for each word that has some
    uint64_t bits; // those of the first such word
} runs;

ALWAYS_INLINE runs runs_of(const uint64_t *words, const tarn_slot *slot, uint32_t group) {
    runs all = {words, &slot->geometry, (uint64_t)group * TARN_GROUP_ROWS, 0, 0};
    for (unsigned i = 0; i < TARN_GROUP_WORDS; i++) all.left |= (uint32_t)(words[i] != 0) << i;
    if (all.left) all.bits = words[lowest_bit(all.left)];
    return all;
}

// Takes the next rows that are consecutive and in one page, and returns how many.
ALWAYS_INLINE uint64_t next_run(runs *all, uint64_t *row) {
    if (!all->left) return 0;
    uint64_t at = lowest_bit(all->left) * 64 + lowest_bit(all->bits), end = at + bit_run(all->bits, at % 64);
    while (end % 64 == 0 && end < TARN_GROUP_ROWS && all->words[end / 64] & 1)
        end += bit_run(all->words[end / 64], 0);
    *row = all->base + at;
    end = min_u64(end, tarn_page_end(all->geometry, *row) - all->base);
    uint64_t word = (end - 1) / 64, rest = all->words[word] & -bit_of(end - 1) << 1;
    all->left &= UINT32_MAX << (word + !rest);
    uint64_t next = all->words[lowest_bit(all->left | 1u << (TARN_GROUP_WORDS - 1))];
    all->bits = rest ? rest : next;
    return end - at;
}

typedef struct measure {
    tarn_accessor *accessor;
    size_t bytes;
    uint64_t pages_left, last_page;
} measure;

ALWAYS_INLINE bool measure_run(measure *total, const tarn_slot *slot, uint64_t row, uint64_t count) {
    uint64_t page = tarn_page_of(&slot->geometry, row);
    total->bytes += count * slot->geometry.size;
    if (page == total->last_page) return true;
    if (!total->pages_left--) return false;
    tarn_reach_read(&total->accessor->reach, slot->values, total->last_page = page);
    return true;
}

// Marks on rows that the archetype has given up since are dropped.
static bool measure_group(measure *total, tarn_dirty_group *group) {
    const tarn_slot *slot = group->slot;
    uint64_t base = (uint64_t)group->number * TARN_GROUP_ROWS, *words = words_of(group);
    for (uint64_t i = 0, row = base; base + TARN_GROUP_ROWS > slot->arch->rows && i < TARN_GROUP_WORDS;
         i++, row += 64)
        if (row + 64 > slot->arch->rows)
            words[i] &= row < slot->arch->rows ? bit_span(0, slot->arch->rows - row) : 0;
    runs marked = runs_of(words, slot, group->number);
    group->used = (uint16_t)marked.left;
    total->bytes += sizeof(stored_group) + count_bits(marked.left) * sizeof *words;
    if (marked.left && !(marked.left & (marked.left - 1)) && !(marked.bits & (marked.bits - 1))) {
        group->lone = (uint16_t)(lowest_bit(marked.left) * 64 + lowest_bit(marked.bits) + 1);
        return measure_run(total, slot, base + group->lone - 1, 1);
    }
    for (uint64_t row, count; (count = next_run(&marked, &row));)
        if (!measure_run(total, slot, row, count)) return false;
    return true;
}

// Calls `visit` on each marked group of the slot, while it returns true.
ALWAYS_INLINE bool each_group(tarn_slot *slot, bool (*visit)(void *context, const tarn_dirty_group *group),
                              void *context) {
    for (uint64_t index = 0; index * TARN_DIRTY_PAGE_ROWS < max_u64(slot->arch->rows, slot->arch->most_rows);
         index++) {
        tarn_dirty_page *page = tarn_dirty_page_at(slot, index);
        for (uint32_t at = 0; page && at < sizeof page->groups; at += 8) {
            uint64_t flags;
            memcpy(&flags, page->groups + at, sizeof flags);
            for (; flags; flags &= flags - 1) {
                uint32_t number = (uint32_t)(index * sizeof page->groups) + at + lowest_bit(flags) / 8;
                if (!visit(context, &(tarn_dirty_group){slot, page, number, 0, 0})) return false;
            }
        }
    }
    return true;
}

static bool measure_and_list(void *context, const tarn_dirty_group *group) {
    measure *total = context;
    tarn_world *world = total->accessor->world;
    tarn_status status = VECTOR_RESERVE(&world->env, world->capture, 1);
    if (status) {
        tarn_reach_fail(&total->accessor->reach, status);
        return false;
    }
    world->capture.items[world->capture.count] = *group;
    return measure_group(total, &world->capture.items[world->capture.count++]);
}

size_t tarn_capture_measure(tarn_accessor *accessor, uint64_t most_pages) {
    measure total = {accessor, 0, most_pages, 0};
    accessor->world->capture.count = 0;
    for (tarn_slot *slot = LOAD(accessor->world->dirty); slot; slot = slot->next_dirty) {
        total.last_page = TARN_NO_PAGE;
        if (!each_group(slot, measure_and_list, &total)) return SIZE_MAX;
    }
    return total.bytes;
}

static bool clear_group(void *context, const tarn_dirty_group *group) {
    (void)context;
    memset(words_of(group), 0, TARN_GROUP_WORDS * sizeof(uint64_t));
    group->page->groups[group->number % sizeof group->page->groups] = 0;
    return true;
}

static void delist_all(tarn_world *world) {
    for (tarn_slot *slot = EXCHANGE(world->dirty, NULL); slot; slot = slot->next_dirty)
        STORE_RELAXED(slot->dirty_listed, 0);
}

ALWAYS_INLINE char *encode_run(char *out, const tarn_slot *slot, uint64_t row, uint64_t count) {
    size_t size = count * slot->geometry.size;
    const void *values = tarn_row_again(slot->values, &slot->geometry, row);
    return (char *)(values ? memcpy(out, values, size) : memset(out, 0, size)) + size;
}

static NOINLINE char *encode_runs(char *out, const tarn_dirty_group *group) {
    runs marked = runs_of(words_of(group), group->slot, group->number);
    for (uint64_t row, count; (count = next_run(&marked, &row));)
        out = encode_run(out, group->slot, row, count);
    return out;
}

void tarn_capture_encode(tarn_world *world, void *place) {
    char *out = place;
    for (size_t i = 0; i < world->capture.count; i++) {
        const tarn_dirty_group *group = &world->capture.items[i];
        const tarn_slot *slot = group->slot;
        stored_group stored = {(uint16_t)slot->arch->route, (uint16_t)slot->comp->number,
                               group->number & 0xffffff, (uint8_t)group->used};
        out = (char *)memcpy(out, &stored, sizeof stored) + sizeof stored;
        for (uint32_t left = group->used; left; left &= left - 1, out += sizeof(uint64_t))
            memcpy(out, words_of(group) + lowest_bit(left), sizeof(uint64_t));
        out = group->lone
                  ? encode_run(out, slot, (uint64_t)group->number * TARN_GROUP_ROWS + group->lone - 1, 1)
                  : encode_runs(out, group);
        clear_group(NULL, group);
    }
    delist_all(world);
}

void tarn_capture_discard(tarn_world *world) {
    for (tarn_slot *slot = LOAD(world->dirty); slot; slot = slot->next_dirty)
        each_group(slot, clear_group, NULL);
    delist_all(world);
}

static tarn_status replay_group(tarn_accessor *accessor, tarn_reader *reader) {
    tarn_world *world = accessor->world;
    stored_group stored;
    tarn_take_into(reader, &stored, sizeof stored);
    uint64_t words[TARN_GROUP_WORDS] = {0};
    for (uint32_t left = stored.used; left; left &= left - 1) words[lowest_bit(left)] = tarn_take_u64(reader);
    const tarn_arch *arch = world->archs[stored.route];
    tarn_slot *slot = arch && stored.component < world->comp_count
                          ? tarn_slot_find(arch, world->comps[stored.component])
                          : NULL;
    uint64_t base = (uint64_t)stored.number * TARN_GROUP_ROWS;
    if (reader->failed) return FAIL(TARN_CORRUPT, "a capture ends within a group");
    if (!slot || !slot->dirty || base > TARN_MAX_ROWS)
        return FAIL(TARN_CORRUPT, "a capture names no SingleVersion column");
    runs marked = runs_of(words, slot, stored.number);
    for (uint64_t row, count; (count = next_run(&marked, &row));) {
        const void *values = tarn_take(reader, count * slot->geometry.size);
        void *cells;
        if (!values || row + count > arch->rows)
            return FAIL(TARN_CORRUPT, "a capture does not fit its column");
        TRY(tarn_get_row(accessor, slot->values, &slot->geometry, row, TARN_FOR_SWEEP, &cells));
        memcpy(cells, values, count * slot->geometry.size);
        if (slot->fresh) TRY(tarn_fresh_mark_run(accessor, slot, row, count, false));
    }
    return TARN_OK;
}

tarn_status tarn_capture_replay(tarn_accessor *accessor, tarn_reader *reader) {
    tarn_status status = TARN_OK;
    tarn_epoch_enter(&accessor->epoch);
    while (reader->left && !status) status = replay_group(accessor, reader);
    tarn_epoch_leave(&accessor->epoch);
    return status ? status : tarn_fresh_settle(accessor);
}
