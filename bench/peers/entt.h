// EnTT, in its default configuration and through its registry.
#ifndef BENCH_PEERS_ENTT_H
#define BENCH_PEERS_ENTT_H

#include "bench/fixtures/ecs.h"

#include <tarn/status.h>

#define ENTT_ADVICE                                                                                        \
    "needs EnTT: run ./dev bench with micromamba installed, or set ENTT_INCLUDE to the folder that holds " \
    "entt/entt.hpp"

TARN_BEGIN_DECLS

typedef struct entt_calls {
    ecs common;
    void (*move_boosted)(void *world); // one pass over a view of Position, Velocity and Boost
} entt_calls;

// NULL if the benchmark was built without EnTT.
const entt_calls *entt_peer(void);

TARN_END_DECLS

#endif
