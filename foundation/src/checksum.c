#include "foundation/src/checksum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t tarn_checksum(const void *data, size_t size, uint64_t seed) {
    return size ? XXH3_64bits_withSeed(data, size, seed) : XXH3_64bits_withSeed("", 0, seed);
}
