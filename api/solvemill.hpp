// A C++17 wrapper of solvemill.h, which documents each call. Engine closes its
// handle on destruction, and errors are thrown as exceptions.

#ifndef SOLVEMILL_HPP_
#define SOLVEMILL_HPP_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "solvemill.h"

namespace solvemill {
// Keeps these names apart from those of the generated protobuf classes.
inline namespace client {

class Error : public std::runtime_error {
 public:
  explicit Error(solvemill_code code)
      : std::runtime_error(solvemill_message()), code_(code) {}

  solvemill_code code() const { return code_; }

 private:
  solvemill_code code_;
};

// Thread-safe.
class Engine {
 public:
  explicit Engine(const std::vector<std::string>& options = {}) {
    std::vector<const char*> list(options.size() + 1);
    for (size_t i = 0; i < options.size(); ++i) list[i] = options[i].c_str();
    solvemill_engine* opened = nullptr;
    Check(solvemill_open(list.data(), nullptr, &opened));
    engine_.reset(opened);
  }

  // Otherwise two string literals in braces would be an iterator range.
  Engine(std::initializer_list<std::string> options)
      : Engine(std::vector<std::string>(options)) {}

  // For the calls that have no method here.
  solvemill_engine* get() const { return engine_.get(); }

  void Cancel() { solvemill_cancel(get()); }

  std::string Solve(std::string_view instance_file) const {
    solvemill_bytes results = {};
    const std::unique_ptr<solvemill_bytes, Deleter> owner(&results);
    Check(solvemill_solve(get(), instance_file.data(), instance_file.size(),
                          &results));
    return {results.data, results.size};
  }

  void Solve(const ArrowSchema& schema, const ArrowArray& instances,
             ArrowSchema* result_schema, ArrowArray* results,
             int64_t first_index = 0) const {
    Check(solvemill_solve_arrow(get(), &schema, &instances, first_index,
                                result_schema, results));
  }

  template <typename Tile>
  std::vector<int32_t> Distances(
      const Tile* tiles, size_t count, int rows, int columns,
      std::vector<uint8_t>* next_moves = nullptr) const {
    static_assert(std::is_integral_v<Tile>);
    constexpr int kType = (std::is_signed_v<Tile> ? -1 : 1) * int{sizeof(Tile)};
    std::vector<int32_t> distances(count);
    if (next_moves != nullptr) next_moves->resize(4 * count);
    Check(solvemill_distances(
        get(), tiles, static_cast<solvemill_type>(kType), count, rows, columns,
        distances.data(),
        next_moves != nullptr ? next_moves->data() : nullptr));
    return distances;
  }

 private:
  struct Deleter {
    void operator()(solvemill_engine* engine) const { solvemill_close(engine); }
    void operator()(solvemill_bytes* bytes) const { solvemill_free(bytes); }
  };

  static void Check(solvemill_code code) {
    if (code != SOLVEMILL_OK) throw Error(code);
  }

  std::unique_ptr<solvemill_engine, Deleter> engine_;
};

}  // namespace client
}  // namespace solvemill

#endif  // SOLVEMILL_HPP_
