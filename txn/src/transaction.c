// Begin, commit and rollback, the read set, and the retry helper.
#include "txn/src/transaction.h"

#include "ecs/src/bulk.h"
#include "ecs/src/journal.h"
#include "ecs/src/loop/query.h"
#include "ecs/src/permit.h"

// A repeat is looked for only among the last few, which catches a read followed by its write.
#define RECENT_READINGS 4

static tarn_status note(tarn_accessor *accessor, tarn_reading reading) {
    tarn_transaction *txn = accessor->observer_state;
    for (size_t at = txn->readings.count; at && txn->readings.count - at < RECENT_READINGS; at--) {
        tarn_reading *recent = &txn->readings.items[at - 1];
        if (recent->id != reading.id || recent->comp != reading.comp || recent->query != reading.query ||
            recent->dependency != reading.dependency)
            continue;
        recent->value |= reading.value;
        return TARN_OK;
    }
    if (txn->read_bytes >= accessor->world->batch_bytes)
        return WORLD_FAIL(accessor->world, TARN_LIMIT,
                          "a serializable transaction's reads pass batch_bytes (%" PRIu64 ")",
                          accessor->world->batch_bytes);
    TRY(VECTOR_RESERVE(&accessor->world->env, txn->readings, 1));
    if (reading.query) tarn_query_keep(reading.query);
    txn->readings.items[txn->readings.count++] = reading;
    txn->read_bytes += sizeof reading + (reading.dependency ? reading.dependency->bytes : 0);
    return TARN_OK;
}

// A probe turns any failure into "no". So a read that cannot be noted must keep the transaction from
// committing.
static tarn_status note_read(tarn_accessor *accessor, tarn_id id, const tarn_comp *comp, bool value) {
    return tarn_failure_keep(&accessor->doom, note(accessor, (tarn_reading){id, comp, .value = value}));
}

static tarn_status note_scan(tarn_accessor *accessor, tarn_query *query) {
    return note(accessor, (tarn_reading){.query = query});
}

static tarn_status note_dependency(tarn_accessor *accessor, tarn_dependency *dependency) {
    tarn_status status = note(accessor, (tarn_reading){.dependency = dependency});
    if (status) dependency->free(dependency, accessor);
    return status;
}

static void forget_readings(tarn_accessor *accessor) {
    tarn_transaction *txn = accessor->observer_state;
    while (txn->readings.count) {
        const tarn_reading *reading = &txn->readings.items[--txn->readings.count];
        if (reading->dependency) reading->dependency->free(reading->dependency, accessor);
        tarn_query_free(reading->query);
    }
    txn->read_bytes = 0;
}

static void free_transaction(tarn_accessor *accessor) {
    const tarn_env *env = &accessor->world->env;
    tarn_transaction *txn = accessor->observer_state;
    VECTOR_FREE(env, txn->readings);
    VECTOR_FREE(env, txn->merged_at);
    tarn_free(env, txn->values);
    tarn_free(env, txn);
}

static const tarn_observer observer = {note_read, note_scan, note_dependency, forget_readings,
                                       free_transaction};

static tarn_status check_options(const tarn_world *world, const tarn_txn_options *options) {
    if ((unsigned)options->isolation > TARN_SERIALIZABLE || (unsigned)options->durability > TARN_DEFERRED)
        return WORLD_FAIL(world, TARN_INVALID,
                          "the transaction's options have an unknown isolation or durability");
    if (options->reserved[0] | options->reserved[1] | options->reserved[2] | options->reserved[3])
        return WORLD_FAIL(world, TARN_UNSUPPORTED,
                          "the transaction's options use a reserved member that this library does not know");
    if (!options->unit) return TARN_OK;
    if (options->unit->world != world)
        return WORLD_FAIL(world, TARN_INVALID, "the unit of work is %s",
                          options->unit->world ? "of another world" : "not open");
    if (options->durability && options->durability != options->unit->durability)
        return WORLD_FAIL(world, TARN_INVALID, "a transaction in a unit of work takes the unit's durability");
    return TARN_OK;
}

tarn_status tarn_begin(tarn_world *world, const tarn_txn_options *options, tarn_access *txn) {
    static const tarn_txn_options defaults;
    if (txn) *txn = (tarn_access){0};
    if (UNLIKELY(!world || !txn))
        return FAIL(TARN_INVALID, "the world, or the place for the transaction, is null");
    if (!options) options = &defaults;
    TRY(check_options(world, options));
    uint32_t writes = options->read_only
                          ? 0
                          : TARN_IN_PLACE | TARN_STAGES | (options->commit_discipline ? TARN_DISCIPLINE : 0);
    tarn_accessor *accessor;
    TRY(tarn_accessor_admit(world, TARN_TRANSACTION | TARN_FROZEN | writes, &accessor));
    if (UNLIKELY(!accessor->observer)) {
        if (!(accessor->observer_state = tarn_allocate(&world->env, sizeof(tarn_transaction)))) {
            tarn_accessor_release(accessor);
            return TARN_NO_MEMORY;
        }
        accessor->observer = &observer;
    }
    tarn_transaction *state = accessor->observer_state;
    state->options = *options;
    state->merged_at.count = 0;
    // Every snapshot is a prefix of the serial order, so a transaction that cannot write needs no read set.
    if (options->isolation == TARN_SERIALIZABLE && accessor->settings & TARN_STAGES) {
        accessor->observed = true;
        tarn_accessor_allow_inline(accessor);
    }
    *txn = tarn_access_of(accessor);
    return TARN_OK;
}

static tarn_status enter_transaction(tarn_access access, tarn_accessor **accessor) {
    TRY(tarn_enter(access, accessor));
    TRY(tarn_may_control(*accessor, "commit or roll back"));
    return LIKELY((*accessor)->settings & TARN_TRANSACTION)
               ? TARN_OK
               : WORLD_FAIL((*accessor)->world, TARN_INVALID, "the accessor is not a transaction");
}

static void count_in_unit(tarn_unit *unit, uint64_t commit) {
    FETCH_ADD(unit->commits, 1);
    raise_to(&unit->last_commit, commit);
}

static tarn_durability durability_of(const tarn_txn_options *options) {
    return options->unit ? options->unit->durability : options->durability;
}

static tarn_status commit_staged(tarn_accessor *accessor, uint64_t *commit) {
    tarn_world *world = accessor->world;
    tarn_transaction *txn = accessor->observer_state;
    const tarn_txn_options *options = &txn->options;
    tarn_commit_request request = {.durability = durability_of(options),
                                   .timeout_ms = options->timeout_ms,
                                   .tag = options->tag,
                                   .validate = tarn_validate};
    tarn_deadline deadline = tarn_world_deadline(world, options->timeout_ms);
    tarn_commit_result result;
    tarn_status status;
    do status = tarn_commit_batch(accessor, &request, &result);
    while (UNLIKELY(status == TARN_CONFLICT) && txn->mergeable && options->on_conflict &&
           !tarn_deadline_passed(&world->env, &deadline) && !(status = tarn_merge(accessor)));
    if (status == TARN_CONFLICT) FETCH_ADD(world->conflicts, 1);
    if (options->unit && result.commit) count_in_unit(options->unit, result.commit);
    *commit = result.commit;
    return status;
}

// "It is there already, so I need not write it" must be as safe to acknowledge as writing it.
static tarn_status commit_nothing(const tarn_accessor *accessor, uint64_t *commit) {
    tarn_journal *journal = accessor->world->journal;
    const tarn_transaction *txn = accessor->observer_state;
    *commit = accessor->snapshot.commit;
    if (!journal || !(accessor->settings & TARN_STAGES)) return TARN_OK;
    if (txn->options.unit) raise_to(&txn->options.unit->relied_on, *commit);
    return tarn_journal_mode(journal, durability_of(&txn->options)) == TARN_IMMEDIATE
               ? journal->flush(journal, *commit, txn->options.timeout_ms)
               : TARN_OK;
}

ALWAYS_INLINE tarn_status commit_as(bool helper, tarn_access txn, uint64_t *commit) {
    tarn_accessor *accessor;
    uint64_t number = 0;
    if (commit) *commit = 0;
    TRY(enter_transaction(txn, &accessor));
    if (!helper && UNLIKELY(((tarn_transaction *)accessor->observer_state)->helped == txn.serial))
        return WORLD_FAIL(accessor->world, TARN_INVALID,
                          "the body of tarn_transact cannot call tarn_commit: return TARN_OK to commit");
    if (UNLIKELY(accessor->open_loops)) tarn_accessor_quiet(accessor, true);
    tarn_status status =
        UNLIKELY(tarn_failed(&accessor->doom)) ? tarn_failure_raise(&accessor->doom) : TARN_OK;
    if (!status && accessor->batch.changes.count)
        status = commit_staged(accessor, &number);
    else if (!status)
        status = commit_nothing(accessor, &number);
    tarn_accessor_release(accessor);
    if (commit) *commit = number;
    return status;
}

tarn_status tarn_commit(tarn_access txn, uint64_t *commit) {
    return commit_as(false, txn, commit);
}

tarn_status tarn_rollback(tarn_access txn) {
    tarn_accessor *accessor;
    TRY(enter_transaction(txn, &accessor));
    tarn_accessor_release(accessor);
    return TARN_OK;
}

tarn_status tarn_transact(tarn_world *world, const tarn_txn_options *options,
                          tarn_status (*body)(void *context, tarn_access txn), void *context,
                          uint64_t *commit) {
    if (commit) *commit = 0;
    if (!world || !body) return FAIL(TARN_INVALID, "the world, or the function to run, is null");
    tarn_txn_options disciplined = options ? *options : (tarn_txn_options){0};
    disciplined.commit_discipline = true;
    tarn_deadline deadline = tarn_world_deadline(world, disciplined.timeout_ms);
    for (unsigned round = 0;; round++) {
        tarn_access txn;
        TRY(tarn_begin(world, &disciplined, &txn));
        ((tarn_transaction *)((tarn_accessor *)txn.head)->observer_state)->helped = txn.serial;
        uint64_t messages = tarn_message_count();
        tarn_status status = body(context, txn);
        if (status) {
            tarn_explain_callback(status, messages, "the body of tarn_transact");
            tarn_access_close(txn);
        } else {
            status = commit_as(true, txn, commit);
        }
        if ((status != TARN_CONFLICT && status != TARN_SNAPSHOT_TOO_OLD) ||
            tarn_deadline_passed(&world->env, &deadline))
            return status;
        tarn_pause(&world->env, round);
    }
}
