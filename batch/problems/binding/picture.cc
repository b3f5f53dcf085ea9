#include "batch/problems/binding/picture.h"

#include <algorithm>
#include <cassert>
#include <utility>

#include "absl/strings/str_cat.h"

namespace solvemill {
namespace {

constexpr int kViewportSide = 11;

}  // namespace

Range ChooseSteps(std::optional<Range> requested, int64_t last_step,
                  std::string_view unit, std::vector<std::string>& notes,
                  int64_t max_steps) {
  Range steps = requested.value_or(Range{0, last_step});
  assert(0 <= steps.low && steps.low <= steps.high);
  if (steps.high > last_step) {
    notes.push_back(absl::StrCat("The range goes past the end, which is at ",
                                 unit, " ", last_step, "."));
    steps = {std::min(steps.low, last_step), last_step};
  }
  if (steps.high - steps.low > max_steps) {
    notes.push_back(absl::StrCat("At most ", max_steps, " ", unit,
                                 "s fit in this picture."));
    steps.high = steps.low + max_steps;
  }
  if (steps.low > 0 || steps.high < last_step) {
    notes.push_back(absl::StrCat(
        "This is ", unit, " ", steps.low,
        steps.high > steps.low ? absl::StrCat(" to ", unit, " ", steps.high)
                               : "",
        " of ", last_step, "; --steps picks another part."));
  }
  return steps;
}

Viewport::Viewport(int row_count, int column_count, int max_uncropped_side,
                   bool scrolls_lazily)
    : row_count_(row_count),
      column_count_(column_count),
      height_(row_count > max_uncropped_side ? kViewportSide : row_count),
      width_(column_count > max_uncropped_side ? kViewportSide : column_count),
      scrolls_lazily_(scrolls_lazily) {
  assert(max_uncropped_side >= kViewportSide);
}

Picture::Frame Viewport::Draw(
    std::string caption, int focus,
    absl::FunctionRef<Picture::Cell(int cell)> draw_cell) {
  assert(0 <= focus && focus < row_count_ * column_count_);
  const int row = focus / column_count_;
  const int column = focus % column_count_;
  if (!scrolls_lazily_ || row < top_ || row >= top_ + height_)
    top_ = std::clamp(row - height_ / 2, 0, row_count_ - height_);
  if (!scrolls_lazily_ || column < left_ || column >= left_ + width_)
    left_ = std::clamp(column - width_ / 2, 0, column_count_ - width_);

  Picture::Grid grid{width_};
  for (int i = 0; i < height_ * width_; ++i) {
    grid.cells.push_back(
        draw_cell((top_ + i / width_) * column_count_ + left_ + i % width_));
  }
  Picture::Frame frame{{std::move(caption)}, std::move(grid)};
  if (height_ < row_count_ || width_ < column_count_) {
    frame.caption.push_back(absl::StrCat("rows ", top_ + 1, "-", top_ + height_,
                                         ", columns ", left_ + 1, "-",
                                         left_ + width_));
  }
  return frame;
}

}  // namespace solvemill
