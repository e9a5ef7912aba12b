// A fountain, in the entity-component system alone: no transactions and no disk.
#include <tarn/ecs.h>

#include "../example.h"

const char program_name[] = "particles";
static const char usage[] = "usage: particles [--rate N] [--ticks N]\n"
                            "\n"
                            "Runs a fountain in memory, at 60 ticks to the simulated second.\n"
                            "\n"
                            "  --rate N   particles thrown each tick (default 1000)\n"
                            "  --ticks N  how long it runs (default 300)\n";

typedef struct {
    float x, y;
} Position;

typedef struct {
    float x, y;
} Velocity;

TARN_COMPONENT(Position, TARN_SINGLE_VERSION, x, y);
TARN_COMPONENT(Velocity, TARN_SINGLE_VERSION, x, y);
TARN_ARCHETYPE(Particle, Position, Velocity);

enum { MAX_RATE = 10000, TICKS_PER_SECOND = 60 };

// A batch spawn takes one value for all, or an array with a value for each.
static void spray(tarn_access direct, size_t count) {
    static Velocity fan[MAX_RATE];
    for (size_t i = 0; i < count; i++) {
        float across = (float)i / (float)count;
        fan[i] = (Velocity){.x = 4 * across - 2, .y = 5 + 20 * across * (1 - across)};
    }
    must(tarn_spawn_batch(direct, Particle, count, NULL, TARN_DEFAULT(Position), TARN_EACH(Velocity, fan)));
}

// The columns are the world's own memory, as plain arrays.
static void fly(tarn_access direct, tarn_query *moving) {
    const float dt = 1.0f / TICKS_PER_SECOND, gravity = 9.8f;
    tarn_iter it = tarn_iterate(direct, moving);
    while (tarn_next(&it)) {
        Position *p = tarn_column_mut(&it, Position);
        Velocity *v = tarn_column_mut(&it, Velocity);
        for (size_t i = 0; i < it.count; i++) {
            v[i].y -= gravity * dt;
            p[i].x += v[i].x * dt;
            p[i].y += v[i].y * dt;
        }
    }
    must(it.status);
}

// A command buffer records changes, and applies them together. Returns how many particles landed.
static uint64_t land(tarn_access commands, tarn_query *moving) {
    uint64_t landed = 0;
    tarn_iter it = tarn_iterate(commands, moving);
    while (tarn_next(&it)) {
        const tarn_id *ids = tarn_ids(&it);
        const Position *p = tarn_column(&it, Position);
        for (size_t i = 0; i < it.count; i++) {
            if (p[i].y >= 0) continue;
            must(tarn_destroy(commands, ids[i]));
            landed++;
        }
    }
    must(it.status);
    must(tarn_playback(commands, NULL));
    return landed;
}

int main(int argc, char **argv) {
    flag rate = {"--rate", .value = 1000, .min = 1, .max = MAX_RATE};
    flag ticks = {"--ticks", .value = 300, .min = 1, .max = 1000000000};
    parse_flags(argc, argv, usage, (flag *[]){&rate, &ticks, NULL}, NULL);

    tarn_world *world;
    tarn_access direct, commands;
    tarn_query *moving;
    must(tarn_create(&(tarn_world_options){.schema = TARN_SCHEMA(Particle)}, &world));
    must(tarn_direct_open(world, &direct));
    must(tarn_commands_open(world, &commands));
    must(tarn_query_create(world, &(tarn_filter){.with = TARN_TYPES(Position, Velocity)}, &moving));

    uint64_t flying, landed = 0;
    for (uint64_t tick = 1; tick <= ticks.value; tick++) {
        spray(direct, rate.value);
        fly(direct, moving);
        landed += land(commands, moving);
        must(tarn_fence(world));

        if (tick % TICKS_PER_SECOND && tick != ticks.value) continue;
        must(tarn_count(direct, moving, &flying));
        printf("tick %" PRIu64 ": %" PRIu64 " flying, %" PRIu64 " landed\n", tick, flying, landed);
    }

    // Closing the world frees its accessors and queries.
    must(tarn_close(world));
}
