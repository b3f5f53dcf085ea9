// Reference simulation of the shark problem.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "solvers/sharks/instance.h"

namespace solvemill::reference {

// Each second scans the whole grid once to move the sharks, and once more to
// age the scents and add new ones.
class SharkSimulator {
 public:
  // `instance` must be valid, and its lists must outlive the simulator.
  explicit SharkSimulator(const sharks::Instance& instance);

  void Step();

  // Simulates from second 0 until one shark is left, and returns that second,
  // or -1 at the time limit.
  int32_t Solve();

  // The evictions so far, as shark@second: "4@2 3@6".
  std::string Evictions() const;

  int32_t shark_at(int cell) const { return shark_at_[cell]; }
  int32_t facing(int32_t shark) const { return facing_[shark - 1]; }
  int32_t scent_owner(int cell) const { return scent_owner_[cell]; }
  int32_t scent_left(int cell) const { return scent_left_[cell]; }

 private:
  // Moves `shark` to its highest-priority neighbor cell with the scent of
  // `owner`, where 0 means no scent. Returns false if there is none.
  bool TryMove(int32_t shark, int row, int column, int32_t owner);
  void UpdateScents();

  sharks::Instance instance_;
  int32_t second_ = 0;
  int32_t alive_count_;
  // Indexed by cell.
  std::vector<int32_t> shark_at_;
  std::vector<int32_t> arrival_at_;
  std::vector<int32_t> scent_owner_;
  std::vector<int32_t> scent_left_;
  // Indexed by shark number - 1.
  std::vector<int32_t> facing_;
  std::vector<int32_t> evicted_at_;
};

}  // namespace solvemill::reference
