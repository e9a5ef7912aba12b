// The seam's batched transfers, on libaio. A queue is the kernel's context itself: the kernel copies each
// request as it is submitted, so there is nothing to allocate.
#include <libaio.h>
#include <tarn/native.h>

#include "foundation/src/base.h"

enum { MOST_PER_CALL = 64 };

static int open_queue(void *context, unsigned depth, void **queue) {
    (void)context;
    io_context_t kernel = NULL;
    int error = io_setup((int)depth, &kernel);
    *queue = kernel;
    return error;
}

// Waits for whatever is still in flight.
static void close_queue(void *context, void *queue) {
    (void)context;
    io_destroy(queue);
}

static int submit(void *context, void *queue, tarn_transfer *const *transfers, unsigned count) {
    (void)context;
    struct iocb requests[MOST_PER_CALL], *pointers[MOST_PER_CALL];
    count = (unsigned)min_u64(count, MOST_PER_CALL);
    for (unsigned i = 0; i < count; i++) {
        tarn_transfer *transfer = transfers[i];
        (transfer->write ? io_prep_pwrite : io_prep_pread)(&requests[i], (int)transfer->fd, transfer->data,
                                                           transfer->size, (long long)transfer->offset);
        requests[i].data = transfer;
        pointers[i] = &requests[i];
    }
    return io_submit(queue, count, pointers);
}

static int reap(void *context, void *queue, tarn_transfer **finished, unsigned capacity) {
    (void)context;
    struct io_event events[MOST_PER_CALL];
    int count = io_getevents(queue, 1, (long)min_u64(capacity, MOST_PER_CALL), events, NULL);
    for (int i = 0; i < count; i++) {
        finished[i] = events[i].data;
        finished[i]->result = (int64_t)events[i].res;
    }
    return count;
}

const tarn_aio *tarn_native_aio(void) {
    static const tarn_aio table = {
        .size = sizeof table, .open = open_queue, .close = close_queue, .submit = submit, .reap = reap};
    return &table;
}
