#include "ecs/tests/declare/layouts.h"

#include <stdio.h>

static void *counted_allocate(void *context, size_t size, size_t align) {
    counted *heap = context;
    if (++heap->allocations == heap->fail_at) return NULL;
    heap->live++;
    return tarn_system_memory()->allocate(tarn_system_memory()->context, size, align);
}

static void counted_release(void *context, void *memory) {
    ((counted *)context)->live--;
    release(memory);
}

void counted_init(counted *heap) {
    *heap = (counted){.env.memory = &heap->memory,
                      .memory = {.context = heap, .allocate = counted_allocate, .release = counted_release}};
}

void release(const void *memory) {
    tarn_free(&(tarn_env){.memory = tarn_system_memory()}, memory);
}

tarn_layout *layout_of(const tarn_component *component) {
    tarn_layout *layout;
    tarn_status status = tarn_layout_copy(&(tarn_env){.memory = tarn_system_memory()}, component, &layout);
    if (status) test_note("%s", tarn_message());
    REQUIRE_EQ(status, TARN_OK);
    return layout;
}

tarn_writer encoded(const tarn_component *component) {
    tarn_layout *layout = layout_of(component);
    tarn_env env = {.memory = tarn_system_memory()};
    tarn_writer writer = {.env = &env};
    tarn_layout_encode(layout, &writer);
    release(layout);
    REQUIRE_EQ(writer.status, TARN_OK);
    writer.env = NULL;
    return writer;
}

static tarn_field *draft_fields(draft *copy, const tarn_field *fields, uint32_t count) {
    if (!count) return NULL;
    REQUIRE(copy->used + count <= COUNT_OF(copy->fields));
    tarn_field *copies = memcpy(copy->fields + copy->used, fields, count * sizeof *fields);
    copy->used += count;
    for (uint32_t i = 0; i < count; i++)
        copies[i].fields = draft_fields(copy, fields[i].fields, fields[i].field_count);
    return copies;
}

void draft_init(draft *copy, const tarn_component *component) {
    *copy = (draft){.component = *component};
    copy->component.fields = draft_fields(copy, component->fields, component->field_count);
}

tarn_field *draft_field(draft *copy, const char *name) {
    uint32_t i = 0;
    while (i < copy->used && strcmp(copy->fields[i].name, name) != 0) i++;
    REQUIRE(i < copy->used);
    return &copy->fields[i];
}

void onion_init(onion *layers, uint32_t depth, const char *field_name) {
    layers->component = (tarn_component){"Onion", 4, 4, .fields = layers->fields, .field_count = 1};
    for (uint32_t i = 0; i < depth; i++)
        layers->fields[i] = (tarn_field){field_name, TARN_KIND_STRUCT, .size = 4,
                                         .fields = &layers->fields[i + 1], .field_count = 1};
    layers->fields[depth] = (tarn_field){field_name, TARN_KIND_U32, .size = 4};
}

void crowd_init(crowd *many, uint32_t count) {
    many->component = (tarn_component){"Crowd", count, 1, .fields = many->fields, .field_count = count};
    for (uint32_t i = 0; i < count; i++) {
        snprintf(many->names[i], sizeof many->names[i], "f%u", i);
        many->fields[i] = (tarn_field){many->names[i], TARN_KIND_U8, i, .size = 1};
    }
}
