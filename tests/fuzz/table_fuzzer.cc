// Fuzzes the validation of table files.

#include <string>

#include "batch/tables/table_format.h"
#include "tests/fuzz/require.h"

namespace solvemill {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  for (const puzzle::TableId id : puzzle::GetAllTables()) {
    if (!CheckTableFile(bytes, id).ok()) continue;
    Require(
        bytes.starts_with(
            TableHeader::Create(id, bytes.substr(kTableHeaderBytes))->Encode()),
        "a file that passes CheckTableFile has the canonical header");
  }
  return 0;
}

}  // namespace solvemill
