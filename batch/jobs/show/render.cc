#include "batch/jobs/show/render.h"

#include <algorithm>
#include <cassert>
#include <cstdlib>
#include <span>
#include <variant>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "batch/core/text.h"

namespace solvemill {
namespace {

constexpr size_t kPageWidth = 80;
constexpr size_t kBlockGap = 3;

using TextBlock = std::vector<std::string>;

size_t GetWidth(const TextBlock& block) {
  size_t width = 0;
  for (const std::string& line : block) width = std::max(width, line.size());
  return width;
}

// As "*5" for a marked tile, "3>" for a shark and "3:2" for its scent.
std::string FormatCell(const Picture::Cell& cell) {
  constexpr std::string_view kArrows[] = {"", "^", "v", "<", ">"};
  if (cell.label.empty()) return ".";
  return absl::StrCat(cell.is_marked ? "*" : "", cell.label,
                      kArrows[static_cast<int>(cell.facing)],
                      cell.note.empty() ? "" : ":", cell.note);
}

// Returns the maximum cell width over all frames, so that the grids align.
int GetCellWidth(const Picture& picture) {
  size_t width = 0;
  for (const Picture::Frame& frame : picture.frames) {
    const auto* grid = std::get_if<Picture::Grid>(&frame.figure);
    if (grid == nullptr) continue;
    for (const Picture::Cell& cell : grid->cells)
      width = std::max(width, FormatCell(cell).size());
  }
  return width;
}

void AppendFigure(const Picture::Grid& grid, int cell_width, TextBlock& block) {
  const std::string border = absl::StrCat(
      "+", std::string(grid.columns * (cell_width + 1) + 1, '-'), "+");
  block.push_back(border);
  for (size_t first = 0; first < grid.cells.size(); first += grid.columns) {
    std::string row = "|";
    for (const auto& cell : std::span(grid.cells).subspan(first, grid.columns))
      absl::StrAppendFormat(&row, " %*s", cell_width, FormatCell(cell));
    block.push_back(row + " |");
  }
  block.push_back(border);
}

// Appends the tick labels, the axis, and a row for each segment.
void AppendFigure(const Picture::Line& line, int, TextBlock& block) {
  const size_t pitch = std::max<size_t>(GetWidth(line.ticks) + 2, 6);
  std::string labels;
  std::string axis;
  for (const std::string& tick : line.ticks) {
    absl::StrAppendFormat(&labels, "%-*s", static_cast<int>(pitch), tick);
    axis += axis.empty() ? "+" : std::string(pitch - 1, '-') + "+";
  }
  block.push_back(labels);
  block.push_back(axis);
  for (const Picture::Segment& segment : line.segments) {
    const std::string shaft(std::abs(segment.to - segment.from) * pitch - 1,
                            segment.is_jump ? '=' : '-');
    const bool is_forward = segment.to > segment.from;
    block.push_back(absl::StrCat(
        std::string(std::min(segment.from, segment.to) * pitch, ' '),
        is_forward ? "o" : "<", shaft, is_forward ? "> " : "o ",
        segment.label));
  }
}

void AppendSideBySide(std::span<const TextBlock> blocks, size_t width,
                      std::string& text) {
  const size_t height = std::ranges::max(blocks, {}, &TextBlock::size).size();
  text += '\n';
  for (size_t y = 0; y < height; ++y) {
    std::string line;
    for (const TextBlock& block : blocks) {
      absl::StrAppendFormat(&line, "%-*s", static_cast<int>(width + kBlockGap),
                            y < block.size() ? block[y] : "");
    }
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
}

}  // namespace

std::vector<std::string> WrapPrintable(std::string_view text, size_t width) {
  const std::string printable = EscapeUnprintable(text);
  std::string_view rest = printable;
  std::vector<std::string> lines;
  while (rest.size() > width) {
    const size_t space = rest.rfind(' ', width);
    const bool breaks_at_space = space != std::string_view::npos && space > 0;
    lines.emplace_back(breaks_at_space ? rest.substr(0, space)
                                       : TruncateUtf8(rest, width));
    rest.remove_prefix(lines.back().size() + breaks_at_space);
  }
  lines.emplace_back(rest);
  return lines;
}

std::string RenderText(const Picture& picture) {
  assert(!picture.is_animated);
  std::string text;
  const auto append_paragraph = [&](std::string_view paragraph) {
    for (const std::string& line : WrapPrintable(paragraph, kPageWidth))
      absl::StrAppend(&text, line, "\n");
  };
  append_paragraph(picture.title);
  append_paragraph(picture.summary);
  for (const std::string& note : picture.notes) append_paragraph(note);

  const int cell_width = GetCellWidth(picture);
  std::vector<TextBlock> blocks;
  size_t width = 0;
  for (const Picture::Frame& frame : picture.frames) {
    TextBlock& block = blocks.emplace_back(frame.caption);
    std::visit(
        [&](const auto& figure) { AppendFigure(figure, cell_width, block); },
        frame.figure);
    if (frame.has_error) block.emplace_back("^ fails here");
    width = std::max(width, GetWidth(block));
  }
  const size_t column_count =
      std::max<size_t>((kPageWidth + kBlockGap) / (width + kBlockGap), 1);
  for (std::span<const TextBlock> rest = blocks; !rest.empty();) {
    const size_t count = std::min(column_count, rest.size());
    AppendSideBySide(rest.first(count), width, text);
    rest = rest.subspan(count);
  }
  return text;
}

}  // namespace solvemill
