// A copy in memory of every file in a folder: to compare with later, or to damage and put back.
#ifndef TARN_CONFORMANCE_IMAGE_H
#define TARN_CONFORMANCE_IMAGE_H

#include "foundation/src/file.h"

typedef struct tarn_image_file {
    char name[256];
    unsigned char *bytes;
    uint64_t size;
    bool missing; // leave it out when restoring
} tarn_image_file;

typedef struct tarn_image {
    tarn_env env;
    const char *folder;
    tarn_status status;
    VECTOR(tarn_image_file) files;
} tarn_image;

// Free the image even if this fails. `folder` must outlive it.
tarn_status tarn_image_take(const char *folder, tarn_image *image);
// The same, but with the names alone.
tarn_status tarn_image_list(const char *folder, tarn_image *image);
void tarn_image_free(tarn_image *image);

// NULL if there is no such file.
tarn_image_file *tarn_image_find(const tarn_image *image, const char *name);

// Makes the folder hold the image's files and no others.
tarn_status tarn_image_restore(const tarn_image *image);

// TARN_INVALID, naming a file, unless the folder is still exactly as in the image.
tarn_status tarn_image_compare(const tarn_image *image);

// Removes every file of the folder.
tarn_status tarn_image_clear(const char *folder);

#endif
