// The system's memory, counted, with one request that can be made to fail.
#ifndef TARN_CONFORMANCE_METER_H
#define TARN_CONFORMANCE_METER_H

#include "foundation/src/base.h"

typedef struct tarn_meter {
    tarn_memory table; // for an env; the meter must not move
    uint64_t requests; // allocations and mappings so far
    uint64_t failing;  // the request to refuse, counted from 1
    uint64_t live;     // not yet given back
} tarn_meter;

void tarn_meter_init(tarn_meter *meter);

#endif
