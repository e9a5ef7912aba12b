// Keeping a failure for later, or for another thread.
#ifndef TARN_FOUNDATION_FAILURE_H
#define TARN_FOUNDATION_FAILURE_H

#include "foundation/src/base.h"

#define TARN_MESSAGE_SIZE 768
#define TARN_PLACE_SIZE 4352 // a whole path, and a position in that file. A message shortens it if need be.

// The first failure of something that stays failed. Zero is "none yet". Any thread may use it.
typedef struct tarn_failure {
    uint32_t claimed;
    tarn_status status; // published after `message`
    char message[TARN_MESSAGE_SIZE];
} tarn_failure;

// Keeps `status` with this thread's message, unless it is TARN_OK or one is kept already. Returns it.
tarn_status tarn_failure_keep(tarn_failure *failure, tarn_status status);

// Makes the kept failure this thread's, and returns its status. TARN_OK if there is none.
tarn_status tarn_failure_raise(const tarn_failure *failure);

static inline bool tarn_failed(const tarn_failure *failure) {
    return LOAD(failure->status) != TARN_OK;
}

// While no other thread is using it.
static inline void tarn_failure_clear(tarn_failure *failure) {
    failure->claimed = failure->status = TARN_OK;
}

// For work that must leave the thread's message as it was.
typedef struct tarn_saved_message {
    char text[TARN_MESSAGE_SIZE];
} tarn_saved_message;

void tarn_message_save(tarn_saved_message *saved);
void tarn_message_restore(const tarn_saved_message *saved);

// How often this thread's message has been set. It tells whether a callback that failed has set one.
uint64_t tarn_message_count(void);

// Makes the message fit the failure of the program's function `who`, which began at that count and may have
// returned a bare status. Returns `status`.
__attribute__((cold)) tarn_status tarn_explain_callback(tarn_status status, uint64_t messages_before,
                                                        const char *who);

// Fails with the status that suits `error`, a negated errno value, and appends the system's words for it.
__attribute__((format(printf, 2, 3), cold)) tarn_status tarn_fail_system(int64_t error, const char *format,
                                                                         ...);

// The same for a call on a file or a folder, where ENOMEM is TARN_IO. TARN_NO_MEMORY says that nothing has
// happened and that another try is safe, which is not so of a write or a sync that the kernel gave up on.
__attribute__((format(printf, 2, 3), cold)) tarn_status tarn_fail_file(int64_t error, const char *format,
                                                                       ...);

// tarn_fail, with a result that the compiler and static analysis can see.
#define FAIL(status, ...) (tarn_fail((status), __VA_ARGS__), (tarn_status)(status))

#endif
