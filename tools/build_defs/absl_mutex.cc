// Defines absl::Mutex::Dtor(), which code compiled without NDEBUG calls. With
// NDEBUG it is inline and empty, so the prebuilt Abseil lacks the symbol.

#ifndef NDEBUG

#include "absl/synchronization/mutex.h"

void absl::Mutex::Dtor() {}

#endif
