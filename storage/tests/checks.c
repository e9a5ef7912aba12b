#include "storage/tests/checks.h"

#include <stdarg.h>
#include <stdio.h>

void test_stop_on(const char *file, int line, const char *call, tarn_status status) {
    test_fail_and_stop(file, line, words("%s gave %s: %s", call, tarn_status_name(status), tarn_message()));
}

const char *words(const char *format, ...) {
    static _Thread_local char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return text;
}

static tarn_file open_file(tarn_env *env, const char *folder, const char *name) {
    tarn_file file;
    REQUIRE_OK(tarn_env_resolve(NULL, env));
    REQUIRE_OK(tarn_file_open(env, folder, name, TARN_FILE_WRITE, &file));
    return file;
}

void read_bytes(const char *folder, const char *name, uint64_t offset, void *data, size_t size) {
    tarn_env env;
    tarn_file file = open_file(&env, folder, name);
    REQUIRE_OK(tarn_file_read(&file, data, size, offset));
    tarn_file_close(&file);
}

void write_bytes(const char *folder, const char *name, uint64_t offset, const void *data, size_t size) {
    tarn_env env;
    tarn_file file = open_file(&env, folder, name);
    REQUIRE_OK(tarn_file_write(&file, data, size, offset));
    tarn_file_close(&file);
}

void flip_bits(const char *folder, const char *name, uint64_t offset, unsigned char bits) {
    unsigned char byte;
    read_bytes(folder, name, offset, &byte, 1);
    byte ^= bits;
    write_bytes(folder, name, offset, &byte, 1);
}

uint64_t file_length(const char *folder, const char *name) {
    tarn_env env;
    uint64_t length;
    tarn_file file = open_file(&env, folder, name);
    REQUIRE_OK(tarn_file_length(&file, &length));
    tarn_file_close(&file);
    return length;
}
