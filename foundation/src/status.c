#include "foundation/src/failure.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

static _Thread_local char message[TARN_MESSAGE_SIZE];
static _Thread_local uint64_t message_count;
static _Thread_local tarn_status message_status;

const char *tarn_status_name(tarn_status status) {
#define NAME(status) [status] = #status
    static const char *const names[] = {
        NAME(TARN_OK),
        NAME(TARN_NOT_FOUND),
        NAME(TARN_ABSENT),
        NAME(TARN_INVALID),
        NAME(TARN_REFUSED),
        NAME(TARN_CONFLICT),
        NAME(TARN_SNAPSHOT_TOO_OLD),
        NAME(TARN_LIMIT),
        NAME(TARN_NO_MEMORY),
        NAME(TARN_TIMEOUT),
        NAME(TARN_BUSY),
        NAME(TARN_IO),
        NAME(TARN_DISK_FULL),
        NAME(TARN_CORRUPT),
        NAME(TARN_SCHEMA_MISMATCH),
        NAME(TARN_UNSUPPORTED),
        NAME(TARN_STOPPED),
        NAME(TARN_OUTCOME_UNKNOWN),
        NAME(TARN_NOT_DURABLE),
        NAME(TARN_CONSTRAINT),
        NAME(TARN_CANCELLED),
    };
#undef NAME
    return (size_t)status < COUNT_OF(names) ? names[status] : "an unknown status";
}

const char *tarn_message(void) {
    return message;
}

uint64_t tarn_message_count(void) {
    return message_count;
}

void tarn_message_save(tarn_saved_message *saved) {
    memcpy(saved->text, message, sizeof message);
}

void tarn_message_restore(const tarn_saved_message *saved) {
    memcpy(message, saved->text, sizeof message);
}

// Cuts the middle out of each long path, whose end names the file.
static void shorten_paths(char *text) {
    enum { HEAD = 60, TAIL = 140 };
    for (size_t length; *text; text += length + (text[length] != 0)) {
        length = strcspn(text, " ");
        if (length <= HEAD + 3 + TAIL || !memchr(text, '/', length)) continue;
        memset(text + HEAD, '.', 3);
        memmove(text + HEAD + 3, text + length - TAIL, strlen(text + length - TAIL) + 1);
        length = HEAD + 3 + TAIL;
    }
}

__attribute__((format(printf, 1, 0))) static NOINLINE void set_long_message(const char *format,
                                                                            va_list arguments) {
    char text[2 * TARN_PLACE_SIZE + TARN_MESSAGE_SIZE];
    if (vsnprintf(text, sizeof text, format, arguments) < 0) text[0] = 0;
    shorten_paths(text);
    text[TARN_MESSAGE_SIZE - 1] = 0;
    memcpy(message, text, strlen(text) + 1);
}

// The text is built aside, because an argument may be the current message.
__attribute__((format(printf, 1, 0))) static void set_message(const char *format, va_list arguments) {
    char text[TARN_MESSAGE_SIZE];
    va_list again;
    message_count++;
    va_copy(again, arguments);
    if ((size_t)vsnprintf(text, sizeof text, format, arguments) < sizeof text)
        memcpy(message, text, strlen(text) + 1);
    else
        set_long_message(format, again);
    va_end(again);
}

tarn_status tarn_fail(tarn_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_message(format, arguments);
    va_end(arguments);
    return message_status = status;
}

tarn_status tarn_fail_text(tarn_status status, const char *text) {
    return tarn_fail(status, "%s", text ? text : "");
}

tarn_status tarn_explain_callback(tarn_status status, uint64_t messages_before, const char *who) {
    const char *name = tarn_status_name(status);
    if (message_count == messages_before) return tarn_fail(status, "%s returned %s", who, name);
    if (message_status == status) return status;
    return tarn_fail(status, "%s returned %s, after this: %s", who, name, message);
}

static tarn_status add_cause(int64_t error) {
    char buffer[128];
    const char *cause = strerror_r((int)-error, buffer, sizeof buffer);
    // A long path is cut so that the cause is not.
    int room = (int)(sizeof message - sizeof ": " - strlen(cause));
    bool full = error == -ENOSPC || error == -EDQUOT || error == -EFBIG;
    tarn_status status = full ? TARN_DISK_FULL : error == -ENOENT ? TARN_NOT_FOUND : TARN_IO;
    return tarn_fail(status, "%.*s: %s", room, message, cause);
}

tarn_status tarn_fail_system(int64_t error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_message(format, arguments);
    va_end(arguments);
    tarn_status status = add_cause(error);
    return error == -ENOMEM ? TARN_NO_MEMORY : status;
}

tarn_status tarn_fail_file(int64_t error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_message(format, arguments);
    va_end(arguments);
    return add_cause(error);
}

tarn_status tarn_failure_keep(tarn_failure *failure, tarn_status status) {
    if (status && !EXCHANGE(failure->claimed, 1)) {
        memcpy(failure->message, message, sizeof message);
        STORE(failure->status, status);
    }
    // The loser of a race must not go on to find that nothing has failed. The winner is one copy away.
    while (status && !tarn_failed(failure)) continue;
    return status;
}

tarn_status tarn_failure_raise(const tarn_failure *failure) {
    tarn_status status = LOAD(failure->status);
    return status ? tarn_fail(status, "%s", failure->message) : TARN_OK;
}
