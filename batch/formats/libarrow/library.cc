#include "batch/formats/libarrow/library.h"

#include <dlfcn.h>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"

namespace solvemill::libarrow {
namespace {

absl::StatusOr<const Library*> OpenLibrary() {
  // It is found through the program's library search path.
  void* const module = dlopen("libsolvemill_arrow.so", RTLD_LAZY | RTLD_LOCAL);
  void* const entry_point =
      module != nullptr ? dlsym(module, kEntryPoint) : nullptr;
  if (entry_point == nullptr)
    return absl::FailedPreconditionError(absl::StrCat(
        "cannot load the module for Parquet, Arrow and CSV: ", dlerror()));
  return reinterpret_cast<EntryPoint>(entry_point)();
}

}  // namespace

absl::StatusOr<const Library*> LoadLibrary() {
  static const absl::NoDestructor<absl::StatusOr<const Library*>> library(
      OpenLibrary());
  return *library;
}

}  // namespace solvemill::libarrow
