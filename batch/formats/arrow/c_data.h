// The two structs of Arrow's C data interface. Their layout is a frozen ABI,
// which each user declares for itself.

#pragma once

#include <cstdint>

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  int64_t flags;
  int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;  // -1 if unknown.
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

namespace solvemill::arrow {

// Releases an ArrowSchema or ArrowArray, unless a consumer has moved it out.
template <typename Struct>
struct Owned : Struct {
  explicit Owned(const Struct& value = {}) : Struct(value) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (this->release != nullptr) this->release(this);
  }
};

}  // namespace solvemill::arrow
