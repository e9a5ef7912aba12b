// The world that an import fills. If it is new, a failure leaves nothing of it.
#ifndef TARN_TOOLS_CLI_DESTINATION_H
#define TARN_TOOLS_CLI_DESTINATION_H

#include "tools/cli/cli.h"

#include <limits.h>

typedef struct cli_destination {
    const cli_call *call;
    tarn_world *world;
    bool created;
    char path[PATH_MAX];
    char draft[PATH_MAX]; // where a world for a missing folder is made; otherwise empty
} cli_destination;

// Opens the world at `path`, or makes one on the backend that --backend names. Finish even if this fails.
tarn_status cli_destination_open(const cli_call *call, const char *path, cli_destination *destination);

// Closes the world. A new one then gets its name, or after a failure is removed. It returns the first
// failure.
tarn_status cli_destination_finish(cli_destination *destination, tarn_status status);

#endif
