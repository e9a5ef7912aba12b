// tarn info: a world's schema, counts and sizes.
#include "tools/cli/world.h"
#include "tools/text/columns.h"

static const char *const modes[] = {"Versioned", "SingleVersion", "Transient"};
static const char *const rules[] = {NULL, "clear", "restrict", "cascade"};

typedef struct flag_word {
    uint32_t flag;
    const char *word;
} flag_word;

#define FLAG_WORDS 3
static const flag_word archetype_flags[FLAG_WORDS] = {{TARN_ARCHETYPE_CLOSED, "closed"},
                                                      {TARN_ARCHETYPE_TRANSIENT, "transient"},
                                                      {TARN_ARCHETYPE_HIDDEN, "hidden"}};
static const flag_word index_flags[FLAG_WORDS] = {
    {TARN_INDEX_UNIQUE, "unique"}, {TARN_INDEX_IGNORE_CASE, "ignore_case"}, {TARN_INDEX_SPARSE, "sparse"}};

typedef struct summary {
    const char *path;
    tarn_world *world;
    tarn_identity identity;
    tarn_stats stats;
    tarn_open_report opened;
    tarn_archive_stats archive;
} summary;

// ---- For people

static void print_flags(const flag_word *words, uint32_t flags) {
    for (size_t i = 0; i < FLAG_WORDS; i++)
        if (flags & words[i].flag) printf(", %s", words[i].word);
}

static tarn_status print_archetypes(tarn_world *world, uint32_t hidden, const char *heading) {
    const tarn_archetype *archetype;
    for (uint32_t route = 1; (archetype = tarn_archetype_at(world, route)); route++) {
        if (archetype->flags & TARN_ARCHETYPE_DROPPED || (archetype->flags & TARN_ARCHETYPE_HIDDEN) != hidden)
            continue;
        tarn_archetype_info info;
        CLI_TRY(tarn_describe_archetype(world, archetype, &info));
        if (heading) printf("\n%s:\n", heading);
        heading = NULL;
        if (archetype->name[0])
            cli_print("  %s", archetype->name);
        else
            printf("  (unnamed, route %u)", route);
        printf(": %" PRIu64 " %s", info.entities, info.entities == 1 ? "entity" : "entities");
        if (archetype->parent) cli_print(", parent %s", archetype->parent->name);
        print_flags(archetype_flags, archetype->flags & ~hidden);
        for (uint32_t i = 0; !hidden && i < archetype->component_count; i++)
            cli_print("%s%s", i ? ", " : "; has ", archetype->components[i]->name);
        putchar('\n');
    }
    return TARN_OK;
}

static void print_fields(const tarn_field *fields, uint32_t count, int indent) {
    for (const tarn_field *field = fields; count--; field++) {
        cli_print("%*s%s", indent, "", field->name);
        if (field->count) printf("[%u]", field->count);
        printf(": %s", tarn_kind_word(field->kind));
        if (field->kind == TARN_KIND_STRING || field->kind == TARN_KIND_BYTES) printf("(%u)", field->size);
        if (field->target) cli_print(" to %s", field->target);
        if (field->rule) printf(", %s", rules[field->rule]);
        putchar('\n');
        print_fields(field->fields, field->field_count, indent + 2);
    }
}

static void print_components_and_indexes(tarn_world *world) {
    const tarn_component *component;
    for (uint32_t i = 0; (component = tarn_component_at(world, i)); i++) {
        if (!i) puts("\ncomponents:");
        cli_print("  %s: %s, %s", component->name, modes[component->mode],
                  component->size ? cli_size(component->size).text : "a tag");
        if (component->revision) printf(", revision %u", component->revision);
        putchar('\n');
        print_fields(component->fields, component->field_count, 4);
    }
    const tarn_index *index;
    for (uint32_t i = 0; (index = tarn_index_at(world, i)); i++) {
        if (!i) puts("\nindexes:");
        cli_print("  %s: %s", index->name, index->component->name);
        for (size_t j = 0; j < TARN_MAX_KEY_FIELDS && index->fields[j]; j++)
            cli_print("%s%s", j ? ", " : "(", index->fields[j]);
        putchar(')');
        if (index->archetype) cli_print(", within %s", index->archetype->name);
        print_flags(index_flags, index->flags);
        putchar('\n');
    }
}

static tarn_status print_text(const summary *s) {
    cli_print("world:           %s\n", s->path);
    printf("backend:         %s\n", s->identity.backend);
    printf("format version:  %u\n", s->identity.format_version);
    printf("program version: %u\n", tarn_program_version(s->world));
    printf("state:           %s%s\n", s->opened.recovered ? "not closed; shown as it will recover" : "closed",
           s->opened.mid_tick ? ", with commits after its last tick" : "");
    printf("tick:            %" PRIu64 "\ncommit:          %" PRIu64 "\n", s->stats.tick, s->stats.commit);
    printf("entities:        %" PRIu64 "\n", s->stats.entities);
    printf("size:            %s on disk, %s of pages\n", cli_size(s->stats.disk_bytes).text,
           cli_size(s->stats.stored_bytes).text);
    printf("archive:         %s\n", s->archive.had_archive ? "kept" : "none");
    if (s->archive.chain_end)
        printf("chain:           ended, and only a backup taken since goes on: %s\n",
               tarn_chain_end_text(s->archive.chain_end));
    CLI_TRY(print_archetypes(s->world, 0, "archetypes"));
    CLI_TRY(print_archetypes(s->world, TARN_ARCHETYPE_HIDDEN, "resources and events"));
    print_components_and_indexes(s->world);
    return TARN_OK;
}

// ---- For scripts

static void json_text(const char *before, const char *text) {
    fputs(before, stdout);
    cli_json(text);
}

static void json_flags(const flag_word *words, uint32_t flags) {
    for (size_t i = 0; i < FLAG_WORDS; i++)
        printf(",\"%s\":%s", words[i].word, flags & words[i].flag ? "true" : "false");
}

static tarn_status json_archetypes(tarn_world *world) {
    const tarn_archetype *archetype;
    for (uint32_t route = 1, shown = 0; (archetype = tarn_archetype_at(world, route)); route++) {
        if (archetype->flags & TARN_ARCHETYPE_DROPPED) continue;
        tarn_archetype_info info;
        CLI_TRY(tarn_describe_archetype(world, archetype, &info));
        json_text(shown++ ? ",{\"name\":" : "{\"name\":", archetype->name);
        printf(",\"route\":%u,\"entities\":%" PRIu64 ",\"rows\":%" PRIu64, route, info.entities, info.rows);
        json_text(",\"parent\":", archetype->parent ? archetype->parent->name : NULL);
        json_flags(archetype_flags, archetype->flags);
        fputs(",\"components\":[", stdout);
        for (uint32_t i = 0; i < archetype->component_count; i++)
            json_text(i ? "," : "", archetype->components[i]->name);
        fputs("]}", stdout);
    }
    return TARN_OK;
}

static void json_fields(const tarn_field *fields, uint32_t count) {
    fputs(",\"fields\":[", stdout);
    for (uint32_t i = 0; i < count; i++) {
        const tarn_field *field = &fields[i];
        json_text(i ? ",{\"name\":" : "{\"name\":", field->name);
        printf(",\"kind\":\"%s\",\"offset\":%u,\"size\":%u,\"count\":%u", tarn_kind_word(field->kind),
               field->offset, field->size, field->count);
        if (field->kind == TARN_KIND_LINK) {
            json_text(",\"target\":", field->target);
            json_text(",\"rule\":", rules[field->rule]);
        }
        if (field->kind == TARN_KIND_STRUCT) json_fields(field->fields, field->field_count);
        putchar('}');
    }
    putchar(']');
}

static void json_components_and_indexes(tarn_world *world) {
    fputs(",\"components\":[", stdout);
    const tarn_component *component;
    for (uint32_t i = 0; (component = tarn_component_at(world, i)); i++) {
        json_text(i ? ",{\"name\":" : "{\"name\":", component->name);
        printf(",\"mode\":\"%s\",\"size\":%u,\"revision\":%u", modes[component->mode], component->size,
               component->revision);
        json_fields(component->fields, component->field_count);
        putchar('}');
    }
    fputs("],\"indexes\":[", stdout);
    const tarn_index *index;
    for (uint32_t i = 0; (index = tarn_index_at(world, i)); i++) {
        json_text(i ? ",{\"name\":" : "{\"name\":", index->name);
        json_text(",\"component\":", index->component->name);
        for (size_t j = 0; j < TARN_MAX_KEY_FIELDS && index->fields[j]; j++)
            json_text(j ? "," : ",\"fields\":[", index->fields[j]);
        json_text("],\"within\":", index->archetype ? index->archetype->name : NULL);
        json_flags(index_flags, index->flags);
        putchar('}');
    }
    putchar(']');
}

static tarn_status print_json(const summary *s) {
    json_text("{\"path\":", s->path);
    json_text(",\"backend\":", s->identity.backend);
    printf(",\"format_version\":%u,\"program_version\":%u,\"closed\":%s,\"mid_tick\":%s",
           s->identity.format_version, tarn_program_version(s->world), s->opened.recovered ? "false" : "true",
           s->opened.mid_tick ? "true" : "false");
    printf(",\"tick\":%" PRIu64 ",\"commit\":%" PRIu64 ",\"entities\":%" PRIu64 ",\"disk_bytes\":%" PRIu64
           ",\"stored_bytes\":%" PRIu64,
           s->stats.tick, s->stats.commit, s->stats.entities, s->stats.disk_bytes, s->stats.stored_bytes);
    printf(",\"archive\":%s", s->archive.had_archive ? "true" : "false");
    json_text(",\"chain_end\":", s->archive.chain_end ? tarn_chain_end_text(s->archive.chain_end) : NULL);
    fputs(",\"archetypes\":[", stdout);
    CLI_TRY(json_archetypes(s->world));
    putchar(']');
    json_components_and_indexes(s->world);
    puts("}");
    return TARN_OK;
}

static tarn_status run(const cli_call *call) {
    summary s = {.path = call->arguments[0]};
    CLI_TRY(cli_identify(s.path, &s.identity));
    CLI_TRY(cli_open(call, (tarn_open_options){.path = s.path, .read_only = true}, &s.world));
    s.opened = tarn_opened(s.world);
    tarn_status status = tarn_get_stats(s.world, &s.stats);
    if (!status) status = tarn_get_archive_stats(s.world, &s.archive);
    if (!status) status = call->json ? print_json(&s) : print_text(&s);
    return cli_close(s.world, status);
}

CLI_COMMAND(.name = "info", .arguments = "DIR", .summary = "show a world's schema, counts, sizes and tick",
            .details =
                "An archetype's count and components are its own, without its descendants' or its parent's.",
            .examples = {"tarn info world", "tarn info world --json | jq .tick"}, .run = run);
