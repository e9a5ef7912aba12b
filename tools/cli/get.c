// tarn get: one entity's components, their states, and where it is.
#include "tools/cli/cli.h"
#include "tools/text/quote.h"

static void print_place(const cli_call *call, tarn_id id, const tarn_location *at) {
    const char *name = at->archetype->name;
    if (call->json) {
        printf("{\"entity\":%" PRIu64 ",\"archetype\":", id);
        cli_json(name);
        printf(",\"route\":%u,\"key\":%" PRIu64 ",\"cluster\":%u,\"slot\":%u,\"components\":{",
               tarn_id_route(id), tarn_id_key(id), at->cluster, at->slot);
        return;
    }
    printf("entity:    %" PRIu64 " (route %u, key %" PRIu64 ")\n", id, tarn_id_route(id), tarn_id_key(id));
    cli_print("archetype: %s\n", *name ? name : "(unnamed)");
    printf("location:  cluster %u, slot %u\n", at->cluster, at->slot);
}

static void print_text(const tarn_component *component, const char *state, bool added, const char *value) {
    cli_print("%s: %s%s\n", component->name, state, added ? ", added" : "");
    for (uint32_t i = 0; value && i < component->field_count; i++) {
        cli_print("  %s = ", component->fields[i].name);
        tarn_put_json_field(stdout, &component->fields[i], value + component->fields[i].offset);
        putchar('\n');
    }
}

static void print_json(const tarn_component *component, const char *state, bool added, const char *value) {
    cli_json(component->name);
    printf(":{\"state\":\"%s\",\"added\":%s,\"value\":", state, added ? "true" : "false");
    if (value)
        tarn_put_json_members(stdout, component->fields, component->field_count, value);
    else
        fputs("null", stdout);
    putchar('}');
}

static tarn_status show(const cli_call *call, tarn_world *world, tarn_id id) {
    static _Alignas(TARN_MAX_COMPONENT_ALIGN) char value[TARN_MAX_COMPONENT_SIZE];
    tarn_location at;
    tarn_archetype_info info;
    tarn_access access;
    tarn_entity entity;
    CLI_TRY(tarn_snapshot_open(world, &access));
    // This refuses a dead entity, which could still be located.
    CLI_TRY(tarn_entity_open(access, id, &entity));
    CLI_TRY(tarn_locate(world, id, &at));
    CLI_TRY(tarn_describe_archetype(world, at.archetype, &info));
    print_place(call, id, &at);
    const tarn_component *component;
    for (uint32_t i = 0, shown = 0; (component = tarn_component_at(world, i)); i++) {
        bool listed = tarn_components_has(&info.listed, component),
             present = tarn_components_has(&at.present, component);
        if (!listed && !present) continue;
        if (present && component->size) CLI_TRY(tarn_get_value(access, id, component, value));
        const char *state = !present                                      ? "absent"
                            : tarn_components_has(&at.enabled, component) ? "enabled"
                                                                          : "disabled";
        if (call->json ? shown : !shown) putchar(call->json ? ',' : '\n');
        shown++;
        (call->json ? print_json : print_text)(component, state, !listed, present ? value : NULL);
    }
    if (call->json) puts("}}");
    return TARN_OK;
}

// The archetype's name ends at `mark`, or at a space before it.
static tarn_status show_named(const cli_call *call, tarn_world *world, const char *mark, uint64_t key) {
    const char *text = call->arguments[1];
    char name[TARN_MAX_NAME + 2];
    const tarn_archetype *archetype;
    tarn_archetype_info info;
    snprintf(name, sizeof name, "%.*s", (int)(mark - text) - (mark[-1] == ' '), text);
    CLI_TRY(cli_find_archetype(world, name, &archetype));
    CLI_TRY(tarn_describe_archetype(world, archetype, &info));
    tarn_id id = tarn_id_make(info.route, key);
    if (tarn_id_key(id) != key) return cli_usage("the key in '%s' is too large", text);
    return show(call, world, id);
}

static tarn_status run(const cli_call *call) {
    const char *text = call->arguments[1], *mark = strrchr(text, '#');
    bool named = mark && mark != text;
    uint64_t number;
    tarn_world *world;
    CLI_TRY(named ? cli_number("the key after #", mark + 1, &number) : cli_number("ID", text, &number));
    CLI_TRY(cli_open(call, (tarn_open_options){.path = call->arguments[0], .read_only = true}, &world));
    return cli_close(world, named ? show_named(call, world, mark, number) : show(call, world, number));
}

CLI_COMMAND(.name = "get", .arguments = "DIR ID",
            .summary = "show one entity's components, states and location",
            .details =
                "ID is a number, in decimal or after 0x in hex. The column `entity` of SQL has them.\n"
                "It may also be an archetype and a key, as messages give them: Player#3 or 'Player #3'.",
            .examples = {"tarn get world 65538", "tarn get world Player#3", "tarn get world 0x10002 --json"},
            .run = run);
