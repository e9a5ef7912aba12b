#include "foundation/src/bitset.h"

static uint64_t summary_words(uint64_t word_count) {
    return (word_count + 63) / 64;
}

tarn_status tarn_bitset_grow(const tarn_env *env, tarn_bitset *set, uint64_t limit) {
    uint64_t count = max_u64(limit / 64 + (limit % 64 != 0), set->word_count * 2);
    uint64_t *words = tarn_allocate(env, (count + summary_words(count)) * 8);
    if (!words) return TARN_NO_MEMORY;
    if (set->words) {
        memcpy(words, set->words, set->word_count * 8);
        memcpy(words + count, set->summary, summary_words(set->word_count) * 8);
    }
    tarn_free(env, set->words);
    *set = (tarn_bitset){words, words + count, count};
    return TARN_OK;
}

void tarn_bitset_free(const tarn_env *env, tarn_bitset *set) {
    tarn_free(env, set->words);
    *set = (tarn_bitset){0};
}

uint64_t tarn_bitset_next(const tarn_bitset *set, uint64_t from) {
    uint64_t word = from / 64, bits = tarn_bitset_word(set, word) & -bit_of(from);
    if (bits) return word * 64 + lowest_bit(bits);
    for (word++; word < set->word_count; word = (word | 63) + 1) {
        bits = set->summary[word / 64] & -bit_of(word);
        if (!bits) continue;
        word = word / 64 * 64 + lowest_bit(bits);
        return word * 64 + lowest_bit(set->words[word]);
    }
    return TARN_NO_BIT;
}
