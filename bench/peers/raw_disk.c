#include "bench/peers/raw_disk.h"

#include "bench/measure.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK = 4096 };

// No two writes are alike, so a stale block cannot pass the check.
static bool write_at(const raw_disk *disk, int fd, size_t place) {
    disk->data[0]++;
    return pwrite(fd, disk->data, disk->size, (off_t)(place * disk->size)) == (ssize_t)disk->size;
}

// Negative on failure.
static int prewritten_file(const raw_disk *disk, const char *name, int flags) {
    int fd = open(name, O_RDWR | O_CREAT | flags, 0600);
    bool written = fd >= 0;
    for (size_t i = 0; written && i < disk->writes; i++) written = write_at(disk, fd, i);
    if (written && fsync(fd) == 0) return fd;
    REQUIRE(flags == O_DIRECT && errno == EINVAL, "cannot write %s: %s", name, strerror(errno));
    if (fd >= 0) close(fd);
    return -1;
}

raw_disk raw_disk_create(size_t size, size_t writes) {
    size = (size + BLOCK - 1) / BLOCK * BLOCK;
    raw_disk disk = {
        .size = size, .writes = writes, .data = allocate(1, size), .read_back = allocate(1, size)};
    for (size_t i = 0; i < size / sizeof *disk.data; i++) disk.data[i] = (i + 1) * 0x9e3779b97f4a7c15u;
    disk.buffered = prewritten_file(&disk, "buffered.raw", 0);
    disk.direct = prewritten_file(&disk, "direct.raw", O_DIRECT);
    return disk;
}

void raw_disk_free(raw_disk *disk) {
    close(disk->buffered);
    if (disk->direct >= 0) close(disk->direct);
    free(disk->data);
    free(disk->read_back);
}

static double write_and_sync(const raw_disk *disk, int fd) {
    uint64_t start = now_ns();
    for (size_t i = 0; i < disk->writes; i++)
        REQUIRE(write_at(disk, fd, i) && fdatasync(fd) == 0, "cannot write and sync: %s", strerror(errno));
    double cost = us_each(start, disk->writes);

    ssize_t length = pread(fd, disk->read_back, disk->size, (off_t)((disk->writes - 1) * disk->size));
    REQUIRE(length == (ssize_t)disk->size && memcmp(disk->read_back, disk->data, disk->size) == 0,
            "the plain file does not hold what was written");
    return cost;
}

double raw_disk_round(void *context) {
    const raw_disk *disk = context;
    double buffered = write_and_sync(disk, disk->buffered);
    double direct = disk->direct >= 0 ? write_and_sync(disk, disk->direct) : buffered;
    return direct < buffered ? direct : buffered;
}
