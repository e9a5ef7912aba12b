// The least that durability can cost: one write and one fdatasync, at successive places in a file that has
// been written before, so that no metadata changes.
#ifndef BENCH_PEERS_RAW_DISK_H
#define BENCH_PEERS_RAW_DISK_H

#include <stddef.h>
#include <stdint.h>

typedef struct raw_disk {
    int buffered, direct; // two files; `direct` is negative where O_DIRECT is refused
    size_t size, writes;
    uint64_t *data, *read_back;
} raw_disk;

// A round is `writes` writes of `size` bytes, rounded up to a multiple of 4096.
raw_disk raw_disk_create(size_t size, size_t writes);
void raw_disk_free(raw_disk *disk);

// Runs a round through the page cache and one with O_DIRECT, since either may be the quicker, and gives the
// lower cost of a write in microseconds. It reads the last write of each back.
double raw_disk_round(void *context);

#endif
