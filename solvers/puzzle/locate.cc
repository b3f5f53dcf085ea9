// A board is a 128-bit block with a byte for each cell. One shuffle relabels
// its tiles, and another permutes its cells into standard form. Boards are then
// transposed, so that a vector holds one cell of up to 64 boards, and ranking
// them all takes one comparison for each pair of cells.

#include "solvers/puzzle/locate.h"

#include <algorithm>
#include <cassert>
#include <cstring>

#include "solvers/puzzle/pattern.h"
#include "solvers/puzzle/rank_plan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solvers/puzzle/locate.cc"
#include "hwy/foreach_target.h"  // Must come before highway.h.
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace solvemill::puzzle::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using BoardTag = hn::Full128<uint8_t>;
using Bytes = hn::CappedTag<int8_t, 64>;
using Pairs = hn::Repartition<int16_t, Bytes>;
using Quads = hn::Repartition<int32_t, Bytes>;
using ByteVec = hn::Vec<Bytes>;

constexpr size_t kLanes = RankPlan::kLanes;
constexpr size_t kCellCount = kMaxDistanceTableCells;
constexpr size_t kGroupSize = hn::MaxLanes(Bytes());  // Boards ranked at once.

// A ranked board is one word. From the low bits: the rank of its tile
// permutation, the blank's lane, the permutation's parity, and an invalid flag.
constexpr int kBlankShift = 26;
constexpr int kParityShift = 30;
constexpr int kInvalidShift = 31;
static_assert(Factorial(kCellCount - 1) <= 1 << kBlankShift);

// Loads lists of `cell_count` values into the lanes given by
// RankPlan::GetLane(). An out-of-range value becomes RankPlan::kNoTile.
class CellLoader {
 public:
  explicit CellLoader(size_t cell_count)
      : second_offset_(std::min<size_t>(4, cell_count - 4)),
        third_offset_(std::min<size_t>(8, cell_count - 4)) {
    assert(cell_count >= 4 && cell_count <= kCellCount);
  }

  HWY_INLINE hn::Vec<BoardTag> operator()(const int32_t* values) const {
    const hn::Full128<int32_t> int32_tag;
    const hn::Full128<int16_t> int16_tag;
    const auto last = hn::LoadU(int32_tag, values + third_offset_);
    // Narrowing saturates, so a value out of range stays out of range.
    const auto bytes = hn::OrderedDemote2To(
        hn::Full128<int8_t>(),
        hn::OrderedDemote2To(int16_tag, hn::LoadU(int32_tag, values),
                             hn::LoadU(int32_tag, values + second_offset_)),
        hn::OrderedDemote2To(int16_tag, last, last));
    return hn::Min(hn::BitCast(BoardTag(), bytes),
                   hn::Set(BoardTag(), RankPlan::kNoTile));
  }

 private:
  size_t second_offset_;
  size_t third_offset_;
};

// Stores in `boards` the leading `instances` that have the same shape and goal,
// in standard form, last cell first. Returns their count.
size_t StandardizeRun(std::span<const Instance> instances, const RankPlan& plan,
                      const RankPlan::Lanes& tile_map, uint8_t* boards) {
  const BoardTag tag;
  const Instance first = instances.front();
  const CellLoader load(first.tiles.size());
  const auto tile_map_vector = hn::LoadU(tag, tile_map.data());
  const auto source_lanes = hn::LoadU(tag, plan.source_lanes.data());
  const auto padding = hn::LoadU(tag, plan.padding.data());
  const auto goal =
      first.goal.empty() ? hn::Zero(tag) : load(first.goal.data());
  size_t count = 0;
  for (const Instance& instance : instances) {
    if (instance.tiles.size() != first.tiles.size() ||
        instance.width != first.width ||
        instance.goal.size() != first.goal.size() ||
        (!first.goal.empty() &&
         !hn::AllTrue(tag, hn::Eq(load(instance.goal.data()), goal))))
        [[unlikely]]
      break;
    const auto mapped_tiles =
        hn::TableLookupBytes(tile_map_vector, load(instance.tiles.data()));
    hn::Store(
        hn::Or(hn::TableLookupBytesOr0(mapped_tiles, source_lanes), padding),
        tag, boards + kLanes * count++);
  }
  return count;
}

// Afterwards vector i has lane i of every board. Block b of a vector has the
// boards that were in block b of each.
HWY_INLINE void Transpose(ByteVec (&rows)[kLanes]) {
  HWY_UNROLL(4)
  for (int pass = 0; pass < 4; ++pass) {
    ByteVec interleaved[kLanes];
    HWY_UNROLL(8)
    for (size_t i = 0; i < kLanes / 2; ++i) {
      interleaved[2 * i] = hn::InterleaveLower(Bytes(), rows[i], rows[i + 8]);
      interleaved[2 * i + 1] =
          hn::InterleaveUpper(Bytes(), rows[i], rows[i + 8]);
    }
    HWY_UNROLL(16)
    for (size_t i = 0; i < kLanes; ++i) rows[i] = interleaved[i];
  }
}

// All ones for the boards that lack one of the values 0 to 11.
HWY_INLINE ByteVec FindInvalid(const ByteVec (&cells)[kLanes]) {
  const Bytes tag;
  const auto low_bit = hn::Dup128VecFromValues(tag, 1, 2, 4, 8, 16, 32, 0, 0, 0,
                                               0, 0, 0, 0, 0, 0, 0);
  const auto high_bit = hn::Dup128VecFromValues(tag, 0, 0, 0, 0, 0, 0, 1, 2, 4,
                                                8, 16, 32, 0, 0, 0, 0);
  auto low = hn::Zero(tag);
  auto high = hn::Zero(tag);
  HWY_UNROLL(12)
  for (size_t i = 0; i < kCellCount; ++i) {
    low = hn::Or(low, hn::TableLookupBytes(low_bit, cells[i]));
    high = hn::Or(high, hn::TableLookupBytes(high_bit, cells[i]));
  }
  return hn::VecFromMask(tag, hn::Ne(hn::And(low, high), hn::Set(tag, 63)));
}

// Compacts `cells` to the tile permutation, and returns the blank's lane.
HWY_INLINE ByteVec RemoveBlank(ByteVec (&cells)[kLanes]) {
  const Bytes tag;
  auto lane = hn::Set(tag, kCellCount - 1);
  auto past_blank = hn::MaskFalse(tag);
  HWY_UNROLL(11)
  for (size_t i = 0; i + 1 < kCellCount; ++i) {
    past_blank = hn::Or(past_blank, hn::Eq(cells[i], hn::Zero(tag)));
    cells[i] = hn::IfThenElse(past_blank, cells[i + 1], cells[i]);
    lane = hn::Add(lane, hn::VecFromMask(tag, past_blank));
  }
  return lane;
}

// Returns low + factor * high, which must fit a byte. No product then carries
// into the next byte, so a 16-bit multiplication suffices.
HWY_INLINE ByteVec MultiplyAdd(ByteVec low, int16_t factor, ByteVec high) {
  return hn::Add(low, hn::BitCast(Bytes(), hn::Mul(hn::BitCast(Pairs(), high),
                                                   hn::Set(Pairs(), factor))));
}

// The lower or the upper half of each block of two vectors, lane by lane.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> Interleave(Tag tag, bool upper, hn::Vec<Tag> a,
                                   hn::Vec<Tag> b) {
  return upper ? hn::InterleaveUpper(tag, a, b)
               : hn::InterleaveLower(tag, a, b);
}

// Ranks kGroupSize boards.
HWY_INLINE void RankBoards(const uint8_t* boards, int32_t* ranks) {
  const Bytes tag;
  ByteVec cells[kLanes];
  HWY_UNROLL(16)
  for (size_t i = 0; i < kLanes; ++i)
    cells[i] =
        hn::Load(tag, reinterpret_cast<const int8_t*>(boards) + i * kGroupSize);
  Transpose(cells);
  const auto invalid = FindInvalid(cells);
  const auto blank = RemoveBlank(cells);

  // Digit i counts the smaller tiles in lower lanes, and has weight i!.
  ByteVec digits[kCellCount - 1];
  auto inversions = hn::Zero(tag);
  HWY_UNROLL(10)
  for (size_t i = 1; i < kCellCount - 1; ++i) {
    digits[i] = hn::Zero(tag);
    HWY_UNROLL(10)
    for (size_t j = 0; j < i; ++j)
      digits[i] =
          hn::Sub(digits[i], hn::VecFromMask(tag, hn::Lt(cells[j], cells[i])));
    inversions = hn::Add(inversions, digits[i]);
  }
  const auto digits_1_4 = MultiplyAdd(MultiplyAdd(digits[1], 2, digits[2]), 6,
                                      MultiplyAdd(digits[3], 4, digits[4]));
  const auto digits_5_6 = MultiplyAdd(digits[5], 6, digits[6]);
  const auto digits_7_8 = MultiplyAdd(digits[7], 8, digits[8]);
  const auto digits_9_10 = MultiplyAdd(digits[9], 10, digits[10]);
  const auto flags = hn::Or(
      MultiplyAdd(blank, 1 << (kParityShift - kBlankShift),
                  hn::And(inversions, hn::Set(tag, 1))),
      hn::And(invalid, hn::Set(tag, 1 << (kInvalidShift - kBlankShift))));

  // Widening works within blocks; `output_indices` restores the board order.
  const auto lane = hn::Iota(Quads(), 0);
  constexpr int kBlockCount = kGroupSize / kLanes;
  const auto output_indices = hn::IndicesFromVec(
      Quads(), hn::Add(hn::ShiftLeft<2>(
                           hn::And(lane, hn::Set(Quads(), kBlockCount - 1))),
                       hn::ShiftRight<kBlockCount / 2>(lane)));
  HWY_UNROLL(4)
  for (int quarter = 0; quarter < 4; ++quarter) {
    const auto widen = [&](ByteVec low, int16_t factor, ByteVec high) HWY_ATTR {
      return hn::SatWidenMulPairwiseAdd(
          Pairs(),
          hn::BitCast(hn::RebindToUnsigned<Bytes>(),
                      Interleave(tag, quarter >= 2, low, high)),
          hn::BitCast(tag, hn::Set(Pairs(), 1 | factor << 8)));
    };
    const auto rank = hn::WidenMulPairwiseAdd(
        Quads(),
        Interleave(Pairs(), quarter % 2,
                   widen(digits_1_4, Factorial(5), digits_5_6),
                   widen(digits_7_8, 8 * 9, digits_9_10)),
        hn::BitCast(Pairs(), hn::Set(Quads(), 1 | Factorial(7) << 16)));
    const auto flag_pairs =
        hn::BitCast(Pairs(), Interleave(tag, quarter >= 2, flags, flags));
    const auto flag_quads = hn::BitCast(
        Quads(), Interleave(Pairs(), quarter % 2, flag_pairs, flag_pairs));
    hn::Store(hn::TableLookupLanes(
                  hn::Or(rank, hn::ShiftLeft<kBlankShift>(flag_quads)),
                  output_indices),
              Quads(), ranks + quarter * kGroupSize / 4);
  }
}

// Stores whole vectors, so it may overwrite entries past `count`.
void ComputeEntries(const RankPlan& plan, const int32_t* ranks, size_t count,
                    int32_t* entries) {
  const Quads tag;
  const auto broadcast = [&](int32_t value)
                             HWY_ATTR { return hn::Set(tag, value); };
  for (size_t i = 0; i < count; i += hn::Lanes(tag)) {
    const auto board = hn::LoadU(tag, ranks + i);
    const auto blank = hn::And(hn::Sub(broadcast(plan.cell_count - 1),
                                       hn::ShiftRight<kBlankShift>(board)),
                               broadcast(kLanes - 1));
    const auto state =
        hn::Add(hn::Mul(blank, broadcast(plan.permutation_count)),
                hn::And(board, broadcast((1 << kBlankShift) - 1)));
    const auto unsolvable =
        hn::TestBit(hn::Xor(hn::ShiftRight<kParityShift>(board),
                            hn::Shr(broadcast(plan.odd_parity_mask), blank)),
                    broadcast(1));
    const auto entry =
        hn::IfThenElse(unsolvable, broadcast(Locations::kUnsolvable),
                       hn::ShiftRightSame(state, plan.entry_shift));
    hn::StoreU(
        hn::IfNegativeThenElse(board, broadcast(Locations::kNone), entry), tag,
        entries + i);
  }
}

void LocateBoardsImpl(std::span<const Instance> instances,
                      Locations& locations) {
  HWY_ALIGN std::array<uint8_t, kMaxLocateBatch * kLanes> boards;
  std::array<const RankPlan*, kMaxLocateBatch> plans;
  locations.run_count = 0;
  for (size_t begin = 0, end = 0; begin < instances.size(); begin = end) {
    RankPlan::Lanes tile_map;
    const RankPlan* const plan = RankPlan::Find(instances[begin], tile_map);
    uint8_t* const board = &boards[begin * kLanes];
    if (plan == nullptr) std::memset(board, 0, kLanes);
    end += plan == nullptr ? 1
                           : StandardizeRun(instances.subspan(begin), *plan,
                                            tile_map, board);
    plans[locations.run_count] = plan;
    locations.run_array[locations.run_count++] = {
        plan == nullptr ? nullptr : &plan->orientation, begin, end};
  }

  const size_t padded_count = hwy::RoundUpTo(instances.size(), kGroupSize);
  std::fill(boards.begin() + instances.size() * kLanes,
            boards.begin() + padded_count * kLanes, 0);
  HWY_ALIGN decltype(Locations::entries) ranks;
  for (size_t i = 0; i < padded_count; i += kGroupSize)
    RankBoards(&boards[i * kLanes], &ranks[i]);
  hn::Store(hn::Zero(Quads()), Quads(), &ranks[padded_count]);

  for (size_t i = 0; i < locations.run_count; ++i) {
    const auto [orientation, begin, end] = locations.run_array[i];
    if (orientation == nullptr) {
      locations.entries[begin] = Locations::kNone;
    } else {
      ComputeEntries(*plans[i], &ranks[begin], end - begin,
                     &locations.entries[begin]);
    }
  }
}

}  // namespace
}  // namespace solvemill::puzzle::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace solvemill::puzzle {

HWY_EXPORT(LocateBoardsImpl);

void LocateBoards(std::span<const Instance> instances, Locations& locations) {
  assert(instances.size() <= kMaxLocateBatch);
  HWY_DYNAMIC_DISPATCH(LocateBoardsImpl)(instances, locations);
}

}  // namespace solvemill::puzzle
#endif  // HWY_ONCE
