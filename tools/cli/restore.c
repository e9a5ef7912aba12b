// tarn restore: a new world from a backup, and perhaps an archive.
#include <dirent.h>

#include "tools/cli/world.h"

static tarn_status read_target(const cli_call *call, tarn_restore_options *options) {
    static const char *const flags[] = {
        [TARN_TO_TICK] = "--to-tick", [TARN_TO_COMMIT] = "--to-commit", [TARN_TO_TIME] = "--to-time"};
    for (tarn_target to = TARN_TO_TICK; to <= TARN_TO_TIME; to++) {
        const char *text = cli_flag_value(call, flags[to] + 2);
        if (!text) continue;
        if (options->to) return cli_usage("give %s or %s, not both", flags[options->to], flags[to]);
        options->to = to;
        CLI_TRY((to == TARN_TO_TIME ? cli_time : cli_number)(flags[to], text, &options->target));
    }
    return TARN_OK;
}

static tarn_status choose_backend(const cli_call *call, tarn_restore_options *options) {
    const char *name = cli_flag_value(call, "backend");
    if (name) return cli_backend_named(name, &options->backend);
    tarn_identity identity;
    CLI_TRY(tarn_identify_backup(options->backup, NULL, &identity));
    tarn_status status = cli_backend_in(&identity, options->backup, &options->backend);
    return status ? tarn_fail(status, "%s: choose one with --backend", tarn_message()) : TARN_OK;
}

static bool holds_log(const char *archive) {
    DIR *folder = opendir(archive);
    bool found = false;
    for (const struct dirent *entry; folder && !found && (entry = readdir(folder));)
        found = !strcmp(strrchr(entry->d_name, '.') ?: "", ".tarnlog");
    if (folder) closedir(folder);
    return found;
}

static tarn_status run(const cli_call *call) {
    tarn_restore_options options = {.backup = call->arguments[0],
                                    .path = call->arguments[1],
                                    .archive = cli_flag_value(call, "archive"),
                                    .cache_bytes = call->cache_bytes,
                                    .progress = cli_progress()};
    tarn_restore_report report = {0};
    CLI_TRY(read_target(call, &options));
    CLI_TRY(cli_refuse_folder(call, options.backup));
    CLI_TRY(choose_backend(call, &options));
    tarn_status status = tarn_restore(&options, &report);
    if (status == TARN_NOT_FOUND && options.to == TARN_TO_TIME)
        return tarn_fail(status, "%s (the target is %s)", tarn_message(), cli_time_text(options.target).text);
    CLI_TRY(status);
    if (options.archive && !holds_log(options.archive))
        cli_warn("the archive %s is empty, so only the backup was restored: if there should be more, check "
                 "the path, and that its disk is mounted",
                 options.archive);
    if (call->json) {
        cli_print("{\"backend\":\"%s\",\"short_of_target\":%s,\"chain_end\":", options.backend->name,
                  report.short_of_target ? "true" : "false");
        cli_json(report.chain_end ? tarn_chain_end_text(report.chain_end) : NULL);
        putchar(',');
        cli_point_json(&report.point);
        puts("}");
        return TARN_OK;
    }
    cli_print("%s (%s) is restored to %s\n", options.path, options.backend->name,
              cli_point_text(&report.point).text);
    if (report.chain_end)
        cli_warn("the chain ends there: %s", tarn_chain_end_text(report.chain_end));
    else if (report.short_of_target)
        cli_warn("that is short of the target: %s",
                 options.archive ? "the archive ends there" : "anything after the backup needs --archive");
    return TARN_OK;
}

CLI_COMMAND(.name = "restore", .arguments = "FILE DIR", .summary = "make a new world from a backup",
            .details = "DIR must be missing or empty. With an archive it goes on past the backup: to the "
                       "archive's end,\n"
                       "or to the last recovery point at or before the target. It says where it landed.",
            .flags = {{.name = "backend",
                       .value = "NAME",
                       .help = "native or lmdb; by default that of the original"},
                      {.name = "archive", .value = "FOLDER", .help = "the archived log of the original"},
                      {.name = "to-tick", .value = "N", .help = "stop at this tick"},
                      {.name = "to-commit", .value = "N", .help = "stop at this commit"},
                      {.name = "to-time",
                       .value = "TIME",
                       .help = "stop at this time, which is local unless it has a zone"}},
            .examples =
                {"tarn restore monday.backup copy --backend lmdb",
                 "tarn restore monday.backup copy --archive world-archive --to-tick 5000",
                 "tarn restore monday.backup copy --archive world-archive --to-time 2026-03-01T18:30:00Z"},
            .run = run);
