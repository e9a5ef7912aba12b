#ifndef TARN_FOUNDATION_CHECKSUM_H
#define TARN_FOUNDATION_CHECKSUM_H

#include "foundation/src/base.h"

// XXH3 with 64 bits. Its output is part of the file format.
uint64_t tarn_checksum(const void *data, size_t size, uint64_t seed);

#endif
