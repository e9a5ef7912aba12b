#include "ecs/src/gate.h"

#include "ecs/src/loop/loop.h"

static bool is_callers(uint64_t writer) {
    return writer >> 1 == tarn_thread_id();
}

bool tarn_gate_holds_caller(const tarn_world *world, const tarn_accessor *other_than) {
    for (const tarn_accessor *accessor = LOAD(world->accessors); accessor; accessor = accessor->next)
        if (accessor != other_than && is_callers(LOAD(accessor->writer))) return true;
    return false;
}

void tarn_gate_relax(tarn_accessor *accessor) {
    for (size_t i = 0; i < TARN_MAX_LOOPS && accessor->loops[i]; i++)
        if (accessor->loops[i]->written & ~accessor->loops[i]->copied) return;
    tarn_gate_stay(accessor, true);
}

tarn_status tarn_gate_await(tarn_accessor *accessor) {
    tarn_world *world = accessor->world;
    // The closer is waiting for this thread's other accessor, so waiting for the closer would never end.
    if (tarn_gate_holds_caller(world, accessor)) {
        FETCH_ADD(world->gate_crossings, 1);
        // If that one was handed to another thread, it may have left before the crossing was counted.
        if (tarn_gate_holds_caller(world, accessor)) return TARN_OK;
    }
    tarn_deadline deadline = tarn_deadline_in(world->timeout_ms);
    do {
        uint64_t writer = EXCHANGE(accessor->writer, 0);
        uint32_t seen = tarn_signal_read(&world->gate_opened);
        if (LOAD_ORDERED(world->gate_closed) &&
            !tarn_signal_wait(&world->env, &world->gate_opened, seen, &deadline)) {
            accessor->writers--;
            return WORLD_FAIL(world, TARN_TIMEOUT, "an in-place write waited %u ms for a fence to finish",
                              world->timeout_ms);
        }
        STORE_ORDERED(accessor->writer, writer);
    } while (LOAD_ORDERED(world->gate_closed));
    return TARN_OK;
}

tarn_status tarn_gate_check_caller(tarn_world *world, bool end_borrows) {
    bool holds_run = false, holds_borrow = false;
    for (const tarn_accessor *accessor = LOAD(world->accessors); accessor; accessor = accessor->next) {
        uint64_t writer = LOAD(accessor->writer);
        // With one call at a time, nobody else could ever let go.
        if (writer && (world->solitary || is_callers(writer)))
            *(writer & 1 ? &holds_borrow : &holds_run) = true;
    }
    if (holds_run || (holds_borrow && !end_borrows))
        return WORLD_FAIL(world, TARN_BUSY, "in-place writes cannot be captured while this thread holds %s",
                          holds_run ? "a writable run: finish its loop, or call tarn_iter_end"
                                    : "a writable borrow: call tarn_borrow_end");
    for (tarn_accessor *accessor = LOAD(world->accessors); holds_borrow && accessor;
         accessor = accessor->next) {
        uint64_t writer = LOAD(accessor->writer);
        if (writer & 1 && (world->solitary || is_callers(writer)))
            COMPARE_EXCHANGE(accessor->writer, &writer, 0);
    }
    return TARN_OK;
}

// A thread that is through on one accessor may cross on another that has been looked at already.
static bool nobody_is_through(tarn_world *world) {
    uint64_t crossings = LOAD_ORDERED(world->gate_crossings);
    for (const tarn_accessor *accessor = LOAD_ORDERED(world->accessors); accessor; accessor = accessor->next)
        if (LOAD_ORDERED(accessor->writer)) return false;
    return LOAD_ORDERED(world->gate_crossings) == crossings;
}

tarn_status tarn_gate_close(tarn_world *world, tarn_deadline *deadline) {
    TRY(tarn_gate_check_caller(world, false));
    if (world->solitary) return TARN_OK;
    if (!tarn_latch_lock_until(&world->env, &world->fence_latch, deadline))
        return WORLD_FAIL(world, TARN_TIMEOUT, "another thread's fence did not finish in %" PRIu64 " ms",
                          deadline->milliseconds);
    STORE_ORDERED(world->gate_closed, 1);
    for (unsigned round = 0; !nobody_is_through(world); round++) {
        if (tarn_deadline_passed(&world->env, deadline)) {
            tarn_gate_open(world);
            return WORLD_FAIL(world, TARN_TIMEOUT,
                              "another thread held a writable run or borrow for %" PRIu64
                              " ms: a loop that is left early needs tarn_iter_end",
                              deadline->milliseconds);
        }
        tarn_pause(&world->env, round);
    }
    return TARN_OK;
}

bool tarn_gate_try_close(tarn_world *world) {
    if (!nobody_is_through(world)) return false;
    if (world->solitary) return true;
    if (!tarn_latch_try(&world->fence_latch)) return false;
    STORE_ORDERED(world->gate_closed, 1);
    if (nobody_is_through(world)) return true;
    tarn_gate_open(world);
    return false;
}

void tarn_gate_open(tarn_world *world) {
    if (world->solitary) return;
    STORE_ORDERED(world->gate_closed, 0);
    tarn_signal_raise(&world->env, &world->gate_opened);
    tarn_latch_unlock(&world->env, &world->fence_latch);
}
