#include "foundation/src/bytes.h"

void tarn_put(tarn_writer *writer, const void *data, size_t size) {
    if (!writer->status) writer->status = VECTOR_RESERVE(writer->env, writer->bytes, size);
    if (writer->status || !size) return;
    unsigned char *end = writer->bytes.items + writer->bytes.count;
    data ? memcpy(end, data, size) : memset(end, 0, size);
    writer->bytes.count += size;
}

void tarn_put_string(tarn_writer *writer, const char *text) {
    size_t size = text ? strlen(text) : 0;
    if (size > UINT16_MAX && !writer->status)
        writer->status = FAIL(TARN_LIMIT, "the text %.40s... is longer than %d bytes", text, UINT16_MAX);
    uint16_t length = (uint16_t)size;
    tarn_put(writer, &length, sizeof length);
    tarn_put(writer, text, length);
    tarn_put(writer, NULL, 1);
}

const char *tarn_take_string(tarn_reader *reader) {
    uint16_t length;
    tarn_take_into(reader, &length, sizeof length);
    const char *text = tarn_take(reader, (uint64_t)length + 1);
    if (text && strnlen(text, (size_t)length + 1) == length) return text;
    *reader = (tarn_reader){.failed = true};
    return "";
}
