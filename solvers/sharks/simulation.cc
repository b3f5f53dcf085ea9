#include "solvers/sharks/simulation.h"

#include <cstring>

#include "hwy/highway.h"

namespace solvemill::sharks {
namespace {

// A key has two bits for each direction, the first lowest. Keys that repeat a
// direction, such as 0, map to an invalid preference.
constexpr std::array<Preference, 256> kPreferenceByKey = [] {
  std::array<Preference, 256> table;
  std::array order = {kUp, kDown, kLeft, kRight};
  do {
    table[order[0] | order[1] << 2 | order[2] << 4 | order[3] << 6] =
        Preference(order);
  } while (std::ranges::next_permutation(order).found);
  return table;
}();

// Includes a wall cell after each row, and is odd, as GetColor() requires.
int32_t ComputeStride(int32_t size) { return (size + 1) | 1; }

}  // namespace

// The sixteen numbers are narrowed to a byte each, which makes each order one
// 32-bit lane. This fits the baseline instruction set, so there is no dispatch.
Preferences ReadPreferences(const Instance& instance, int index) {
  assert(index >= 0 &&
         (index + 1) * kPrioritiesPerShark <= std::ssize(instance.priorities));
  const int32_t* priorities = &instance.priorities[index * kPrioritiesPerShark];
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::Full128<int32_t> int32_tag;
  const hn::Full128<int16_t> int16_tag;
  const hn::Full128<uint8_t> uint8_tag;
  const hn::Full128<uint32_t> uint32_tag;
  const auto load_eight = [&](int first) {
    return hn::OrderedDemote2To(int16_tag,
                                hn::LoadU(int32_tag, &priorities[first]),
                                hn::LoadU(int32_tag, &priorities[first + 4]));
  };
  // Narrowing saturates, so a number that is out of range stays so.
  const auto numbers =
      hn::OrderedDemote2To(uint8_tag, load_eight(0), load_eight(8));
  const auto directions =
      hn::BitCast(uint32_tag, hn::Sub(numbers, hn::Set(uint8_tag, 1)));
  const auto in_range =
      hn::Eq(hn::And(directions, hn::Set(uint32_tag, 0xfcfc'fcfc)),
             hn::Zero(uint32_tag));
  const auto pairs = hn::Or(directions, hn::ShiftRight<6>(directions));
  const auto quads = hn::Or(pairs, hn::ShiftRight<12>(pairs));

  std::array<uint32_t, kDirectionCount> keys;
  hn::StoreU(
      hn::IfThenElseZero(in_range, hn::And(quads, hn::Set(uint32_tag, 0xff))),
      uint32_tag, keys.data());
  return {kPreferenceByKey[keys[0]], kPreferenceByKey[keys[1]],
          kPreferenceByKey[keys[2]], kPreferenceByKey[keys[3]]};
}

SimulationState::SimulationState(const Instance& instance)
    : stride_(ComputeStride(instance.size)),
      offsets_{-ComputeStride(instance.size), ComputeStride(instance.size), -1,
               1},
      scent_duration_(instance.scent_duration),
      alive_count_(static_cast<int32_t>(instance.facing.size())),
      active_count_(alive_count_),
      scents_((instance.size + 2) * stride_, kWall),
      sharks_(alive_count_ + 1) {
  // Empty cells are assigned to a dummy shark at the end, to avoid a branch.
  const int32_t size = instance.size;
  const int32_t dummy_index = alive_count_;
  assert(std::ssize(instance.grid) == size * size);
  for (int32_t row = 0; row < size; ++row) {
    int32_t cell = GetCellIndex(row, 0);
    for (const int32_t number : instance.grid.subspan(row * size, size)) {
      assert(number >= 0 && number <= alive_count_);
      scents_[cell] = Scent();
      sharks_[number == 0 ? dummy_index : number - 1].cell = cell++;
    }
  }

  for (int32_t i = 0; i < alive_count_; ++i) {
    Shark& shark = sharks_[i];
    shark.number = i + 1;
    shark.facing = instance.facing[i] - 1;
    assert(shark.facing >= 0 && shark.facing < kDirectionCount);
    shark.preferences = ReadPreferences(instance, i);
    WriteScent(shark, 0);
  }
}

// One lane for each direction. Four lanes fit the baseline instruction set, so
// there is nothing to dispatch at run time.
HWY_INLINE void SimulationState::Move(Shark& shark, int32_t second) const {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::FixedTag<int32_t, kDirectionCount> tag;
  static_assert(sizeof(Scent) == 2 * sizeof(int32_t));
  const Scent* const center = GetScent(shark);
  const auto load = [center](ptrdiff_t offset) {
    return hn::LoadU(hn::Half<decltype(tag)>(), &center[offset].owner);
  };
  const auto up_down = hn::Combine(tag, load(stride_), load(-stride_));
  const auto left_right = hn::Combine(tag, load(1), load(-1));
  const auto owners = hn::ConcatEven(tag, left_right, up_down);
  const auto last_moves = hn::ConcatOdd(tag, left_right, up_down);

  const DirectionSet unscented =
      hn::BitsFromMask(tag, hn::Lt(last_moves, hn::Set(tag, second)));
  // Used only when all four are scented, so no owner here is out of date.
  const DirectionSet own_scents =
      hn::BitsFromMask(tag, hn::Eq(owners, hn::Set(tag, shark.number)));
  // Branchless, since a branch on `unscented == 0` is often mispredicted.
  shark.facing = shark.preferences[shark.facing].SelectDirection(
      unscented | own_scents * static_cast<DirectionSet>(unscented == 0));
  shark.cell += offsets_[shark.facing];
}

HWY_INLINE bool SimulationState::WriteScent(const Shark& shark,
                                            int32_t second) {
  Scent& scent = scents_[shark.cell];
  const int32_t last_move = second + scent_duration_;
  const bool collided = scent.last_move == last_move;
  const uint32_t owner =
      collided ? std::min(scent.owner, shark.number) : shark.number;
  // Move() loads a scent as one word; two stores would stall store forwarding.
  const uint64_t packed_scent =
      uint64_t{static_cast<uint32_t>(last_move)} << 32 | owner;
  std::memcpy(static_cast<void*>(&scent), &packed_scent, sizeof(packed_scent));
  return collided;
}

void SimulationState::Step(std::vector<Eviction>* evictions) {
  const int32_t second = ++second_;
  const std::span<Shark> sharks = std::span(sharks_).first(active_count_);
  for (Shark& shark : sharks) Move(shark, second);
  bool collided = false;
  for (const Shark& shark : sharks) collided |= WriteScent(shark, second);
  if (collided) Evict(evictions);
}

HWY_NOINLINE void SimulationState::Evict(std::vector<Eviction>* evictions) {
  const int32_t previous_count = active_count_;
  DeactivateIf([&](const Shark& shark) {
    const bool is_evicted = scents_[shark.cell].owner != shark.number;
    if (evictions != nullptr && is_evicted) {
      evictions->push_back({second_, shark.number});
    }
    return is_evicted;
  });
  alive_count_ -= previous_count - active_count_;
}

// A scented cell keeps its owner, and its `last_move` only increases. So other
// sharks cannot affect a move among scents that are known not to expire. Nor
// does the move affect them: it renews an unexpired scent, on a cell that they
// cannot enter.
int32_t SimulationState::SimulateAhead(Shark& shark, int32_t last_second) {
  int32_t second = second_;
  for (int32_t max_cycle_length = 2;; max_cycle_length *= 2) {
    // Search for a cycle that returns to `start_pose`.
    const int32_t start_pose = shark.pose();
    const int32_t start_second = second;
    int32_t cycle_end = last_second;
    do {
      const int32_t enclosure_end =
          std::min(GetEnclosureEnd(shark), last_second);
      if (enclosure_end <= second) return second;
      cycle_end = std::min(cycle_end, enclosure_end);
      Move(shark, ++second);
      WriteScent(shark, second);
    } while (shark.pose() != start_pose &&
             second - start_second < max_cycle_length);

    // No scent on or beside the cycle expires before `cycle_end`, so it repeats
    // until then. Skip all but the last repetition, which renews the scents.
    if (shark.pose() == start_pose) {
      const int32_t cycle_length = second - start_second;
      second +=
          cycle_length * std::max((cycle_end - second) / cycle_length - 1, 0);
      // The loop doubles this back to `cycle_length`.
      max_cycle_length = cycle_length / 2;
    }
  }
}

}  // namespace solvemill::sharks
