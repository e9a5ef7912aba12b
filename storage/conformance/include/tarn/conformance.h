// Checks a backend against the rules of <tarn/backend.h>. It needs no test framework.
#ifndef TARN_CONFORMANCE_H
#define TARN_CONFORMANCE_H

#include <tarn/backend.h>

TARN_BEGIN_DECLS

// `folder` must exist and be empty, and is left so. The backend must keep plain files there, with no
// subfolders; the suite damages them on purpose. It writes some tens of megabytes and starts a few threads.
//
// On failure, tarn_message() names the first rule that was broken, and how. The status is the backend's own
// if one of its calls failed, and otherwise TARN_INVALID.
tarn_status tarn_conformance_check(const tarn_backend *backend, const char *folder);

TARN_END_DECLS

#endif
