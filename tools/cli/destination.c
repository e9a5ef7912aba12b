#include "tools/cli/destination.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static tarn_status cannot(const char *action, const char *path, int error) {
    tarn_status status = error == ENOENT ? TARN_NOT_FOUND : error == ENOSPC ? TARN_DISK_FULL : TARN_IO;
    return tarn_fail(status, "cannot %s %s: %s", action, path, strerror(error));
}

// A world has no folders inside it.
static void empty_folder(const char *path) {
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        if (fd >= 0) close(fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder));) unlinkat(fd, entry->d_name, 0);
    closedir(folder);
}

// The draft's name is fixed, so that the next import clears away what a killed one left.
static tarn_status make_draft(cli_destination *destination) {
    const char *path = destination->path, *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char draft[PATH_MAX];
    if (snprintf(draft, sizeof draft, "%.*s.%s.importing", (int)(name - path), path, name) >=
        (int)sizeof draft)
        return cannot("make", path, ENAMETOOLONG);
    struct stat about;
    if (mkdir(draft, 0777) && errno != EEXIST) return cannot("make", path, errno);
    if (lstat(draft, &about) || !S_ISDIR(about.st_mode) || about.st_uid != geteuid())
        return tarn_fail(TARN_INVALID, "cannot make %s while %s is in the way", path, draft);
    const tarn_files *files = tarn_system_files();
    tarn_fd lock;
    int error = -files->lock_folder(files->context, draft, &lock);
    if (error == EWOULDBLOCK)
        return tarn_fail(TARN_BUSY, "another import is making %s; wait for it to end", path);
    if (error) return cannot("make", path, error);
    empty_folder(draft);
    files->close(files->context, lock);
    memcpy(destination->draft, draft, sizeof draft);
    return TARN_OK;
}

static tarn_status check_existing(const cli_call *call, const char *path, bool other_backend) {
    if (other_backend)
        return tarn_fail(TARN_INVALID, "%s is on another backend; --backend is for a new world", path);
    tarn_world *world;
    CLI_TRY(cli_open(call, (tarn_open_options){.path = path, .read_only = true}, &world));
    return cli_close(world, cli_check_chain(call, world));
}

tarn_status cli_destination_open(const cli_call *call, const char *path, cli_destination *destination) {
    *destination = (cli_destination){.call = call};
    const char *backend_name = cli_flag_value(call, "backend");
    const tarn_backend *backend, *found;
    CLI_TRY(cli_backend_named(backend_name, &backend));
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/') length--;
    if (!length) return cli_usage("the folder's name is empty");
    if (length >= sizeof destination->path) return cannot("open", path, ENAMETOOLONG);
    memcpy(destination->path, path, length);

    struct stat about;
    if (lstat(destination->path, &about) && errno == ENOENT)
        CLI_TRY(make_draft(destination));
    else if (!cli_backend_of(path, &found))
        CLI_TRY(check_existing(call, path, backend_name && found != backend));
    tarn_open_options options = {.path = *destination->draft ? destination->draft : path,
                                 .name = path,
                                 .backend = backend,
                                 .archive = cli_flag_value(call, "archive"),
                                 .single_threaded = true};
    tarn_status status = cli_open(call, options, &destination->world);
    // Another import took the draft first, and it is that one's.
    if (status == TARN_BUSY) *destination->draft = 0;
    destination->created = !status && tarn_opened(destination->world).created;
    return status;
}

static tarn_status publish(const cli_destination *destination) {
    if (rename(destination->draft, destination->path)) return cannot("make", destination->path, errno);
    char parent[PATH_MAX + 4];
    snprintf(parent, sizeof parent, "%s/..", destination->path);
    const tarn_files *files = tarn_system_files();
    int error = -files->sync_folder(files->context, parent);
    return error ? cannot("sync the folder that now holds", destination->path, error) : TARN_OK;
}

// A discarded bulk stops its world, which only another open can leave closed. If that fails, the world is
// still whole, and the import's failure is the one to report.
static void leave_closed(const cli_destination *destination, tarn_status status) {
    char message[1024];
    tarn_world *world;
    snprintf(message, sizeof message, "%s", tarn_message());
    tarn_open_options options = {.path = destination->path,
                                 .archive = cli_flag_value(destination->call, "archive"),
                                 .single_threaded = true};
    if (!cli_open(destination->call, options, &world)) tarn_close(world);
    tarn_fail_text(status, message);
}

tarn_status cli_destination_finish(cli_destination *destination, tarn_status status) {
    if (!destination->created) cli_warn_of_chain(destination->world);
    status = cli_close(destination->world, status);
    if (*destination->draft) {
        if (!status && !(status = publish(destination))) return TARN_OK;
        empty_folder(destination->draft);
        rmdir(destination->draft);
    } else if (status && destination->created) {
        empty_folder(destination->path);
    } else if (status && destination->world) {
        leave_closed(destination, status);
    }
    return status;
}
