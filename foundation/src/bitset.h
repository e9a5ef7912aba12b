// Bits in a word, and a growable set of small integers whose lowest member is quick to find.
#ifndef TARN_FOUNDATION_BITSET_H
#define TARN_FOUNDATION_BITSET_H

#include "foundation/src/memory.h"

#define TARN_NO_BIT UINT64_MAX

static inline uint64_t bit_of(uint64_t index) {
    return (uint64_t)1 << (index & 63);
}

// `count` bits from `first`, where 0 < count and first + count <= 64.
static inline uint64_t bit_span(uint64_t first, uint64_t count) {
    return UINT64_MAX >> (-count & 63) << first;
}

// `word` is not zero.
static inline unsigned lowest_bit(uint64_t word) {
    return (unsigned)__builtin_ctzll(word);
}

// How many consecutive bits are set from `first` upwards.
static inline unsigned bit_run(uint64_t word, unsigned first) {
    uint64_t gaps = ~(word >> first);
    return gaps ? lowest_bit(gaps) : 64;
}

static inline unsigned count_bits(uint64_t word) {
    return (unsigned)__builtin_popcountll(word);
}

// Zero is empty.
typedef struct tarn_bitset {
    uint64_t *words;
    uint64_t *summary; // a bit for each word that is not zero
    uint64_t word_count;
} tarn_bitset;

// Makes room for members below `limit`.
tarn_status tarn_bitset_grow(const tarn_env *env, tarn_bitset *set, uint64_t limit);
void tarn_bitset_free(const tarn_env *env, tarn_bitset *set);
// The lowest member at or above `from`, or TARN_NO_BIT.
uint64_t tarn_bitset_next(const tarn_bitset *set, uint64_t from);

static inline tarn_status tarn_bitset_reserve(const tarn_env *env, tarn_bitset *set, uint64_t limit) {
    return LIKELY(limit <= set->word_count * 64) ? TARN_OK : tarn_bitset_grow(env, set, limit);
}

static inline uint64_t tarn_bitset_word(const tarn_bitset *set, uint64_t word) {
    return word < set->word_count ? set->words[word] : 0;
}

static inline bool tarn_bitset_has(const tarn_bitset *set, uint64_t member) {
    return tarn_bitset_word(set, member / 64) & bit_of(member);
}

// The functions below need the room to have been reserved.
static inline void tarn_bitset_put_word(tarn_bitset *set, uint64_t word, uint64_t bits) {
    set->words[word] = bits;
    set->summary[word / 64] = (set->summary[word / 64] & ~bit_of(word)) | (bits ? bit_of(word) : 0);
}

static inline void tarn_bitset_add(tarn_bitset *set, uint64_t member) {
    tarn_bitset_put_word(set, member / 64, set->words[member / 64] | bit_of(member));
}

static inline void tarn_bitset_remove(tarn_bitset *set, uint64_t member) {
    tarn_bitset_put_word(set, member / 64, set->words[member / 64] & ~bit_of(member));
}

#endif
