#ifndef TARN_CONFORMANCE_RULES_H
#define TARN_CONFORMANCE_RULES_H

#include "storage/conformance/src/trial.h"

// Each starts with a store that has just been created, and may leave it open or closed.
typedef struct tarn_rule {
    const char *statement;
    tarn_status (*check)(tarn_trial *trial);
} tarn_rule;

// Both lists end with a null statement. The first needs only the backend's own calls; the second also
// looks at its files and its memory.
extern const tarn_rule tarn_block_rules[], tarn_file_rules[];

#endif
