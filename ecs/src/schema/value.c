// Component values, seen through their fields.
#include "ecs/src/schema/layout_fields.h"
#include "foundation/src/checksum.h"

#include <limits.h>

const char tarn_zeros[TARN_MAX_COMPONENT_SIZE] CACHE_ALIGNED = {0};

// A field that is not a struct is made of spans: one for each string, or else one for all its elements.
static uint32_t span_count(const tarn_field *field) {
    return field->kind == TARN_KIND_STRING || field->kind == TARN_KIND_STRUCT ? field_elements(field) : 1;
}

static size_t span_size(const tarn_field *field, const char *span) {
    return field->kind == TARN_KIND_STRING ? strnlen(span, field->size) : field_bytes(field);
}

static bool fields_equal(const tarn_field *fields, uint32_t count, const char *a, const char *b) {
    for (uint32_t i = 0; i < count; i++) {
        const tarn_field *field = &fields[i];
        for (uint32_t j = 0; j < span_count(field); j++) {
            const char *x = a + element_offset(field, j), *y = b + element_offset(field, j);
            if (field->kind == TARN_KIND_STRUCT) {
                if (!fields_equal(field->fields, field->field_count, x, y)) return false;
            } else {
                size_t size = span_size(field, x);
                if (size != span_size(field, y) || memcmp(x, y, size)) return false;
            }
        }
    }
    return true;
}

bool tarn_value_equal(const tarn_component *component, const void *a, const void *b) {
    return fields_equal(component->fields, component->field_count, a, b);
}

// Each field is hashed with its name and the results are summed, so neither the order of the list nor that
// of the struct's members counts.
static uint64_t fields_digest(const tarn_field *fields, uint32_t count, const char *value, uint64_t seed) {
    uint64_t sum = 0;
    for (uint32_t i = 0; i < count; i++) {
        const tarn_field *field = &fields[i];
        uint64_t digest = tarn_checksum(field->name, strlen(field->name), seed);
        for (uint32_t j = 0; j < span_count(field); j++) {
            const char *span = value + element_offset(field, j);
            digest = field->kind == TARN_KIND_STRUCT
                         ? fields_digest(field->fields, field->field_count, span, digest)
                         : tarn_checksum(span, span_size(field, span), digest);
        }
        sum += digest;
    }
    return tarn_checksum(&sum, sizeof sum, seed);
}

uint64_t tarn_value_digest(const tarn_component *component, const void *value, uint64_t seed) {
    return fields_digest(component->fields, component->field_count, value, seed);
}

static void fields_copy(const tarn_field *fields, uint32_t count, char *to, const char *from) {
    for (uint32_t i = 0; i < count; i++) {
        const tarn_field *field = &fields[i];
        for (uint32_t j = 0; j < span_count(field); j++) {
            uint32_t at = element_offset(field, j);
            if (field->kind == TARN_KIND_STRUCT)
                fields_copy(field->fields, field->field_count, to + at, from + at);
            else
                memcpy(to + at, from + at, span_size(field, from + at));
        }
    }
}

void tarn_value_copy_fields(const tarn_component *component, void *to, const void *from) {
    fields_copy(component->fields, component->field_count, to, from);
}

tarn_status tarn_string_set(char *field, size_t size, const char *text) {
    if (!field || !text)
        return FAIL(TARN_INVALID, "cannot set a string: the %s is null", field ? "text" : "field");
    size_t length = strlen(text);
    if (length > size)
        return FAIL(TARN_LIMIT, "the string \"%.32s%s\" has %zu bytes, and its field holds %zu", text,
                    length > 32 ? "..." : "", length, size);
    // NOLINTNEXTLINE(bugprone-not-null-terminated-result): text that fills its field has no terminator
    memmove(field, text, length);
    memset(field + length, 0, size - length);
    return TARN_OK;
}

int tarn_string_length(const char *field, size_t size) {
    return field ? (int)strnlen(field, min_u64(size, INT_MAX)) : 0;
}
