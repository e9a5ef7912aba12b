#include <tarn/conformance.h>

#include "storage/conformance/src/rules.h"
#include "storage/src/folder.h"

static tarn_status check_rule(const tarn_backend *backend, const char *folder, const tarn_rule *rule) {
    tarn_trial trial;
    tarn_failure failure = {0};
    tarn_trial_init(&trial, backend, folder);
    tarn_status status = tarn_trial_open(&trial, TARN_CREATING);
    if (!status) status = rule->check(&trial);
    if (status)
        tarn_failure_keep(&failure, FAIL(status, "the %s backend breaks the rule that %s: %s", backend->name,
                                         rule->statement, tarn_message()));
    tarn_trial_close(&trial);
    if (trial.meter.live)
        tarn_failure_keep(&failure, FAIL(TARN_INVALID,
                                         "the %s backend breaks the rule that all memory is "
                                         "given back, when checked that %s",
                                         backend->name, rule->statement));
    tarn_failure_keep(&failure, tarn_image_clear(folder));
    return tarn_failure_raise(&failure);
}

tarn_status tarn_conformance_check(const tarn_backend *backend, const char *folder) {
    TRY(tarn_backend_check(backend));
    if (!folder) return FAIL(TARN_INVALID, "the conformance suite needs a folder");
    tarn_image image;
    tarn_status status = tarn_image_list(folder, &image);
    bool empty = !image.files.count;
    tarn_image_free(&image);
    TRY(status);
    if (!empty)
        return FAIL(TARN_INVALID, "the conformance suite needs an empty folder, and %s is not", folder);

    for (const tarn_rule *rule = tarn_block_rules; rule->statement; rule++)
        TRY(check_rule(backend, folder, rule));
    for (const tarn_rule *rule = tarn_file_rules; rule->statement; rule++)
        TRY(check_rule(backend, folder, rule));
    return TARN_OK;
}
