// The output of a binding's Draw(): frames of grids or number lines. It is
// independent of the renderer, so it serves both the terminal and SVG.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "batch/core/random.h"
#include "batch/problems/binding/context.h"

namespace solvemill {

struct DrawOptions {
  // A submitted solution to draw instead of the optimal one.
  std::optional<std::string> attempt;
  // The steps to draw. Step 0 is the start, and step N is after N moves.
  std::optional<Range> steps;
  bool animate = false;
  const BindingOptions& bindings;
};

// Receives the next segment of a trace.
using TextWriter = absl::FunctionRef<absl::Status(std::string_view)>;

struct Picture {
  enum class Facing { kNone, kUp, kDown, kLeft, kRight };

  // A cell that is neither empty nor a trail holds a piece, which `label`
  // identifies across frames.
  struct Cell {
    std::string label;       // Empty for an empty cell.
    std::string note;        // Drawn in a smaller font.
    int color = 0;           // A palette index.
    bool is_trail = false;   // Left by a piece that has moved on.
    bool is_marked = false;  // Highlights the event of this frame.
    Facing facing = Facing::kNone;
  };

  struct Grid {
    int columns = 0;
    std::vector<Cell> cells;  // Row by row.
  };

  struct Segment {
    int from = 0;  // `from` and `to` are distinct indexes into `ticks`.
    int to = 0;
    bool is_jump = false;
    std::string label;
  };

  // A number line. Ticks are sorted, and evenly spaced regardless of value.
  struct Line {
    std::vector<std::string> ticks;
    std::vector<Segment> segments;
    std::optional<int> cursor;  // The current tick index in an animation.
  };

  struct Frame {
    std::vector<std::string> caption;  // Short lines of ASCII.
    std::variant<Grid, Line> figure;
    bool has_error = false;  // DrawOptions::attempt fails in this frame.
  };

  std::string title;
  std::string summary;
  std::vector<std::string> notes;
  std::vector<Frame> frames;
  bool is_animated = false;  // Each frame replaces the previous one.
  std::string color_note;    // Shown only in color output.
};

// The maximum number of steps that a picture draws individually.
inline constexpr int64_t kMaxSteps = 1000;

// Clamps `requested` to 0..`last_step` and to at most `max_steps` steps.
// Appends to `notes` what is omitted; `unit` is the noun for a step, such as
// "move".
Range ChooseSteps(std::optional<Range> requested, int64_t last_step,
                  std::string_view unit, std::vector<std::string>& notes,
                  int64_t max_steps = kMaxSteps);

// The visible region of a grid. Cells are indexed in row-major order.
class Viewport {
 public:
  // A side longer than `max_uncropped_side` is cropped to 11 cells. With
  // `scrolls_lazily`, the viewport moves only when the focus leaves it.
  Viewport(int row_count, int column_count, int max_uncropped_side,
           bool scrolls_lazily);

  // Scrolls to the cell index `focus`, and draws the visible cells.
  Picture::Frame Draw(std::string caption, int focus,
                      absl::FunctionRef<Picture::Cell(int cell)> draw_cell);

 private:
  int row_count_;
  int column_count_;
  int height_;
  int width_;
  bool scrolls_lazily_;
  int top_ = 0;
  int left_ = 0;
};

}  // namespace solvemill
