// A notebook on the storage layer alone. The notes are in one column and their total length in another.
// A checkpoint stores both or neither, so however the program dies, the two agree.
#include <stdio.h>
#include <string.h>
#include <tarn/native.h>
#include <tarn/store.h>

enum { LENGTH_COLUMN, TEXT_COLUMN };

static const char usage[] =
    "usage: pages DIR [NOTE...]\n"
    "\n"
    "Adds the notes to the notebook in DIR, all of them or none, making it if need be.\n"
    "With no NOTE, prints the notebook and changes nothing.\n";

static tarn_status add_notes(tarn_store *store, uint64_t length, char **notes) {
    tarn_status status;
    for (; *notes; notes++) {
        size_t size = strlen(*notes);
        if ((status = tarn_store_write(store, TEXT_COLUMN, length, *notes, size))) return status;
        if ((status = tarn_store_write(store, TEXT_COLUMN, length + size, "\n", 1))) return status;
        length += size + 1;
    }
    if ((status = tarn_store_write(store, LENGTH_COLUMN, 0, &length, sizeof length))) return status;
    return tarn_store_checkpoint(store);
}

static tarn_status print_notes(tarn_store *store, uint64_t length) {
    char text[4096];
    for (uint64_t offset = 0; offset < length; offset += sizeof text) {
        size_t size = length - offset < sizeof text ? length - offset : sizeof text;
        tarn_status status = tarn_store_read(store, TEXT_COLUMN, offset, text, size);
        if (status) return status;
        fwrite(text, 1, size, stdout);
    }
    return fflush(stdout) || ferror(stdout) ? tarn_fail(TARN_IO, "cannot print the notes") : TARN_OK;
}

static tarn_status run(const char *folder, char **notes) {
    tarn_store_options options = {.path = folder, .backend = tarn_native(), .read_only = !*notes};
    tarn_store *store;
    tarn_status status = tarn_store_open(&options, &store);
    if (status) return status;

    // What was never written reads as zeros, so a new notebook needs no setting up.
    uint64_t length;
    status = tarn_store_read(store, LENGTH_COLUMN, 0, &length, sizeof length);
    if (!status) status = *notes ? add_notes(store, length, notes) : print_notes(store, length);
    tarn_store_close(store);
    return status;
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "--help")) {
            fputs(usage, stdout);
            return 0;
        }
        if (argv[i][0] == '-') {
            fprintf(stderr, "pages: unknown flag '%s'; try --help\n", argv[i]);
            return 2;
        }
    }
    if (argc < 2) {
        fputs("pages: name the notebook's folder; try --help\n", stderr);
        return 2;
    }
    if (run(argv[1], argv + 2)) {
        fprintf(stderr, "pages: %s\n", tarn_message());
        return 1;
    }
    return 0;
}
