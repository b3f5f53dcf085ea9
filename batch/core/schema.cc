#include "batch/core/schema.h"

#include <algorithm>

namespace solvemill {

bool Field::IsSetIn(const void* instance) const {
  return Visit(instance, []<typename Value>(const Value& value) {
    if constexpr (std::same_as<Value, IntList>) {
      return !value.empty();
    } else {
      return value != Value();
    }
  });
}

const Field* Schema::FindFieldByRole(FieldRole role) const {
  const auto it = std::ranges::find(fields, role, &Field::role);
  return it != fields.end() ? &*it : nullptr;
}

size_t Schema::CountValues(const void* instance) const {
  size_t count = fields.size();
  for (const Field& candidate : fields) {
    if (candidate.type == FieldType::kIntList)
      count += candidate.GetValue<IntList>(instance).size();
  }
  return count;
}

}  // namespace solvemill
