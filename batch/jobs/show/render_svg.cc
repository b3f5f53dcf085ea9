// Renders a Picture as a static or animated SVG. Animation uses SVG's own
// elements, which need no script and so also run inside an <img>.

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdlib>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "batch/core/random.h"
#include "batch/core/text.h"
#include "batch/jobs/show/render.h"

namespace solvemill {
namespace {

// SVG elements in a scene, and the position of their origin.
struct Sprite {
  std::string svg;
  int x = 0;
  int y = 0;
  // Unique within a scene. A sprite with an id moves between its positions in
  // consecutive scenes, and is painted over the sprites without one.
  std::string id;
};

// Time is measured in scenes: at time N, sprites start moving to their
// positions in scene N. The first and last scenes last kPauseDuration longer.
constexpr double kSecondsPerScene = 0.5;
constexpr double kSlideDuration = 0.6;
constexpr double kPauseDuration = 3;

// An attribute's value at a time.
struct Keyframe {
  double time;
  std::string value;
};

// Returns an element that animates an attribute through `keyframes`, which
// start at time 0. `element` is its tag name and the attributes that select the
// target.
std::string FormatAnimation(std::string_view element,
                            std::vector<Keyframe> keyframes, int scene_count) {
  assert(!keyframes.empty() && keyframes.front().time == 0);
  if (keyframes.size() == 1) return "";
  keyframes.push_back({scene_count + kPauseDuration, keyframes.back().value});
  const double duration = scene_count + 2 * kPauseDuration;
  std::vector<std::string> fractions;
  std::vector<std::string_view> values;
  for (const Keyframe& keyframe : keyframes) {
    const double fraction =
        keyframe.time == 0 ? 0 : (keyframe.time + kPauseDuration) / duration;
    fractions.push_back(absl::StrFormat("%.4g", fraction));
    values.push_back(keyframe.value);
  }
  return absl::StrFormat(
      R"(<%s dur="%gs" repeatCount="indefinite" keyTimes="%s" values="%s"/>)",
      element, duration * kSecondsPerScene, absl::StrJoin(fractions, ";"),
      absl::StrJoin(values, ";"));
}

// Returns `svg`, visible only in the scenes of `spans`, which must be sorted.
std::string AnimateVisibility(const std::vector<Range>& spans,
                              const std::string& svg, int scene_count) {
  std::vector<Keyframe> opacity;
  if (spans.front().low > 0) opacity.push_back({0, "0"});
  for (const Range span : spans) {
    opacity.push_back({static_cast<double>(span.low), "1"});
    if (span.high + 1 < scene_count) opacity.push_back({span.high + 1.0, "0"});
  }
  if (opacity.size() == 1) return svg;
  return absl::StrCat(
      R"(<g opacity=")", opacity.front().value, R"(">)",
      FormatAnimation(R"(animate attributeName="opacity" calcMode="discrete")",
                      opacity, scene_count),
      "\n", svg, "</g>\n");
}

// The positions and appearances of one sprite across all scenes.
class Track {
 public:
  void Add(int scene, const Sprite& sprite) {
    assert(scene >= last_scene_);
    const std::string position = absl::StrCat(sprite.x, " ", sprite.y);
    if (positions_.empty()) positions_.push_back({0, position});
    if (position != positions_.back().value) {
      // A hidden sprite moves before it becomes visible again.
      const double start = last_scene_ == scene - 1 ? scene : scene - 1;
      positions_.push_back({start, positions_.back().value});
      positions_.push_back({start + kSlideDuration, position});
    }
    std::vector<Range>& spans = spans_by_svg_[sprite.svg];
    if (spans.empty() || spans.back().high < scene - 1)
      spans.push_back({scene, scene});
    spans.back().high = scene;
    last_scene_ = scene;
  }

  std::string ToSvg(int scene_count) const {
    std::string svg = absl::StrCat(
        "<g transform=\"translate(", positions_.front().value, ")\">",
        FormatAnimation(
            R"(animateTransform attributeName="transform" type="translate")",
            positions_, scene_count));
    for (const auto& [sprite_svg, spans] : spans_by_svg_)
      svg += AnimateVisibility(spans, sprite_svg, scene_count);
    return svg + "</g>\n";
  }

 private:
  std::vector<Keyframe> positions_;
  // The scenes in which each appearance is visible.
  std::map<std::string, std::vector<Range>> spans_by_svg_;
  int last_scene_ = -1;
};

// All lengths are in pixels.
constexpr int kMargin = 24;
constexpr int kFrameGap = 20;
constexpr int kMaxPageWidth = 940;
constexpr int kMaxTallPageWidth = 1900;
constexpr int kTallPageHeight = 1400;
constexpr int kMinPageWidth = 480;
constexpr int kCaptionSize = 12;
constexpr int kCaptionHeight = 17;

// The distance between the origins of adjacent grid cells.
constexpr int kSmallPitch = 28;
constexpr int kDefaultPitch = 36;
constexpr int kAnimatedPitch = 64;

constexpr std::string_view kTextColor = "#1f2933";
constexpr std::string_view kGray = "#5f6b7a";
constexpr std::string_view kLightGray = "#eef1f5";
constexpr std::string_view kHighlightColor = "#f5a300";
constexpr std::string_view kRed = "#c81e1e";
constexpr std::string_view kWhite = "#ffffff";

// Every color is dark enough for white text.
std::string_view GetColor(int number) {
  constexpr std::string_view kColors[] = {
      "#5d4037", "#2563b8", "#1b8060", "#c2410c", "#7c3aad",
      "#be185d", "#0e7490", "#6b7a0f", "#475569", "#b91c1c"};
  return kColors[number % std::size(kColors)];
}

// A monospaced character is about 0.61 times as wide as the font `size`.
int GetTextWidth(size_t length, int size) {
  return (length * size * 61 + 99) / 100;
}

std::string EscapeXml(std::string_view text) {
  return absl::StrReplaceAll(text,
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
}

// An SVG fragment with its top left corner at the origin.
struct Drawing {
  // `y` is the vertical center of the digits.
  void DrawText(int x, int y, int size, std::string_view color,
                std::string_view text, std::string_view attributes = "") {
    absl::StrAppendFormat(
        &svg,
        "<text x=\"%d\" y=\"%d\" font-size=\"%d\" fill=\"%s\"%s>%s</text>\n", x,
        y + (size * 36 + 50) / 100, size, color, attributes, EscapeXml(text));
  }

  void DrawCenteredText(int x, int y, int size, std::string_view color,
                        std::string_view text) {
    DrawText(x, y, size, color, text, R"( text-anchor="middle")");
  }

  void DrawRect(int x, int y, int box_width, int box_height,
                std::string_view color, std::string_view attributes = "") {
    absl::StrAppendFormat(
        &svg,
        "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"4\" "
        "fill=\"%s\"%s/>\n",
        x, y, box_width, box_height, color, attributes);
  }

  void DrawPath(std::string_view path, std::string_view color) {
    absl::StrAppendFormat(
        &svg,
        "<path d=\"%s\" fill=\"none\" stroke=\"%s\" stroke-width=\"2\"/>\n",
        path, color);
  }

  // Its tip is at (x, y), and it points `degrees` clockwise from the right.
  void DrawArrowhead(int x, int y, int degrees, int size,
                     std::string_view color) {
    absl::StrAppendFormat(
        &svg,
        "<path d=\"M0 0l%d %dv%dz\" transform=\"translate(%d %d) rotate(%d)\" "
        "fill=\"%s\"/>\n",
        -size, -size * 2 / 3, size * 2 / 3 * 2, x, y, degrees, color);
  }

  void AddChild(const Drawing& child, int x, int y) {
    absl::StrAppendFormat(&svg, "<g transform=\"translate(%d %d)\">\n%s</g>\n",
                          x, y, child.svg);
    width = std::max(width, x + child.width);
    height = std::max(height, y + child.height);
  }

  int width = 0;
  int height = 0;
  std::string svg;
};

// A frame as separate sprites, so that an animation can move or hide each.
// Sprites are appended top to bottom.
struct Scene {
  int width = 0;
  int height = 0;
  std::vector<Sprite> sprites;
};

// The largest size, up to `size`, at which `text` is no wider than `max_width`.
int FitFontSize(std::string_view text, int size, int max_width) {
  while (GetTextWidth(text.size(), size) > max_width) --size;
  return size;
}

Drawing DrawCell(const Picture::Cell& cell, int side) {
  const std::string_view color = GetColor(cell.color);
  const int center = side / 2;
  Drawing out{side, side};
  if (cell.is_trail) {
    out.DrawRect(0, 0, side, side, color, R"( fill-opacity="0.2")");
    const int y_offset = cell.note.empty() ? 0 : side / 6;
    out.DrawCenteredText(center, center - y_offset,
                         FitFontSize(cell.label, side * 2 / 5, side - 2), color,
                         cell.label);
    if (!cell.note.empty())
      out.DrawCenteredText(center, center + side / 4,
                           FitFontSize(cell.note, side / 3, side - 2), kGray,
                           cell.note);
    return out;
  }
  out.DrawRect(
      0, 0, side, side, color,
      cell.is_marked
          ? absl::StrFormat(R"( stroke="%s" stroke-width="3")", kHighlightColor)
          : "");
  if (cell.facing == Picture::Facing::kNone) {
    out.DrawCenteredText(center, center,
                         FitFontSize(cell.label, side / 2, side - 2), kWhite,
                         cell.label);
    return out;
  }
  constexpr int kDirections[][3] = {
      {0, -1, 270}, {0, 1, 90}, {-1, 0, 180}, {1, 0, 0}};
  const auto [dx, dy, degrees] = kDirections[static_cast<int>(cell.facing) - 1];
  const int tip_offset = side / 2 - 2;
  const int head_size = side / 5;
  out.DrawArrowhead(center + dx * tip_offset, center + dy * tip_offset, degrees,
                    head_size, kWhite);
  out.DrawCenteredText(center - dx * head_size / 2, center - dy * head_size / 3,
                       FitFontSize(cell.label, side / 2, side - head_size - 4),
                       kWhite, cell.label);
  return out;
}

void AppendFigure(const Picture::Grid& grid, int max_pitch, Scene& scene) {
  constexpr int kGap = 2;
  constexpr int kMaxGridSize = 448;  // Cells shrink to keep a grid within it.
  const int row_count = grid.cells.size() / grid.columns;
  const int pitch = std::clamp(kMaxGridSize / std::max(row_count, grid.columns),
                               kSmallPitch, max_pitch);
  Drawing board{grid.columns * pitch + kGap, row_count * pitch + kGap};
  std::string grid_lines;
  for (int x = kGap / 2; x < board.width; x += pitch)
    absl::StrAppend(&grid_lines, "M", x, " 0v", board.height);
  for (int y = kGap / 2; y < board.height; y += pitch)
    absl::StrAppend(&grid_lines, "M0 ", y, "h", board.width);
  board.DrawPath(grid_lines, kLightGray);
  scene.sprites.push_back({board.svg, 0, scene.height});
  for (int i = 0; i < std::ssize(grid.cells); ++i) {
    const Picture::Cell& cell = grid.cells[i];
    if (cell.label.empty()) continue;
    scene.sprites.push_back(
        {.svg = DrawCell(cell, pitch - kGap).svg,
         .x = i % grid.columns * pitch + kGap,
         .y = i / grid.columns * pitch + kGap + scene.height,
         .id = cell.is_trail ? "" : cell.label});
  }
  scene.width = std::max(scene.width, board.width);
  scene.height += board.height;
}

// Draws a jump as an arc above the axis, and a walk along it, at y = 0.
Drawing DrawSegment(const Picture::Segment& segment, int from, int to) {
  const int middle = (from + to) / 2;
  const std::string_view color = GetColor(segment.is_jump ? 1 : 3);
  Drawing out;
  if (segment.is_jump) {
    const int arc_height = std::abs(segment.to - segment.from) > 1 ? 42 : 32;
    const int control_y = -4 - arc_height * 4 / 3;
    out.DrawPath(absl::StrFormat("M%d -4C%d %d %d %d %d -12", from, from,
                                 control_y, to, control_y, to),
                 color);
    out.DrawArrowhead(to, -5, 90, 9, color);
    out.DrawCenteredText(middle, -arc_height - 14, 13, color, segment.label);
  } else {
    const int direction = to > from ? 1 : -1;
    out.DrawPath(
        absl::StrFormat("M%d 0H%d", from + direction * 4, to - direction * 12),
        color);
    out.DrawArrowhead(to - direction * 5, 0, direction > 0 ? 0 : 180, 9, color);
    out.DrawCenteredText(middle, -11, 13, color, segment.label);
  }
  return out;
}

void AppendFigure(const Picture::Line& line, int, Scene& scene) {
  constexpr int kWidth = 720;
  const int y = scene.height + 70;
  const int pitch = kWidth / line.ticks.size();
  const auto get_x = [&](int tick) { return tick * pitch + pitch / 2; };
  Drawing axis;
  axis.DrawRect(0, -2, kWidth, 4, kLightGray);
  for (int i = 0; i < std::ssize(line.ticks); ++i) {
    axis.DrawRect(get_x(i) - 4, -4, 8, 8, kTextColor);
    axis.DrawCenteredText(get_x(i), 19, 13, kTextColor, line.ticks[i]);
  }
  scene.sprites.push_back({axis.svg, 0, y});
  for (const Picture::Segment& segment : line.segments)
    scene.sprites.push_back(
        {DrawSegment(segment, get_x(segment.from), get_x(segment.to)).svg, 0,
         y});
  if (line.cursor) {
    Drawing cursor;
    cursor.DrawRect(-7, -7, 14, 14, kHighlightColor);
    scene.sprites.push_back({cursor.svg, get_x(*line.cursor), y, "walker"});
  }
  scene.width = std::max(scene.width, kWidth);
  scene.height = y + 34;
}

Scene ComposeScene(const Picture::Frame& frame, int max_pitch) {
  Scene scene;
  for (const std::string& line : frame.caption) {
    Drawing caption;
    caption.DrawText(0, kCaptionHeight / 2, kCaptionSize,
                     frame.has_error ? kRed : kGray, line);
    scene.sprites.push_back({caption.svg, 0, scene.height});
    scene.width =
        std::max(scene.width, GetTextWidth(line.size(), kCaptionSize));
    scene.height += kCaptionHeight;
  }
  scene.height += 2;
  std::visit(
      [&](const auto& figure) { AppendFigure(figure, max_pitch, scene); },
      frame.figure);
  if (frame.has_error) {
    Drawing mark;
    mark.DrawText(0, scene.height + kCaptionHeight / 2, kCaptionSize, kRed,
                  "fails here", R"( font-weight="bold")");
    scene.height += kCaptionHeight;
    mark.DrawRect(-5, -3, scene.width + 10, scene.height + 6, "none",
                  absl::StrFormat(R"( stroke="%s" stroke-width="2")", kRed));
    scene.sprites.push_back({mark.svg});
  }
  return scene;
}

// Lays out the frames in rows that fill the page width. Many frames get small
// cells, and a tall page is widened until it is about square.
Drawing DrawFrames(const Picture& picture) {
  constexpr size_t kSmallPitchThreshold = 50;
  const int pitch = picture.frames.size() > kSmallPitchThreshold
                        ? kSmallPitch
                        : kDefaultPitch;
  std::vector<Drawing> frames;
  int step_x = kFrameGap;
  int step_y = kFrameGap;
  for (const Picture::Frame& frame : picture.frames) {
    const Scene scene = ComposeScene(frame, pitch);
    Drawing& drawing = frames.emplace_back(scene.width, scene.height);
    for (const Sprite& sprite : scene.sprites)
      drawing.AddChild({.svg = sprite.svg}, sprite.x, sprite.y);
    step_x = std::max(step_x, drawing.width + kFrameGap);
    step_y = std::max(step_y, drawing.height + kFrameGap);
  }
  int column_count = std::max((kMaxPageWidth + kFrameGap) / step_x, 1);
  const auto is_tall = [&] {
    const int row_count =
        (std::ssize(frames) + column_count - 1) / column_count;
    return row_count * step_y >
           std::max(column_count * step_x, kTallPageHeight);
  };
  while (is_tall() && (column_count + 1) * step_x <= kMaxTallPageWidth)
    ++column_count;
  Drawing out;
  for (int i = 0; i < std::ssize(frames); ++i)
    out.AddChild(frames[i], i % column_count * step_x,
                 i / column_count * step_y);
  return out;
}

// Plays the frames in a loop; a viewer without animation shows the first. Only
// changes between frames add to the size.
Drawing AnimateFrames(const Picture& picture) {
  const int scene_count = picture.frames.size();
  // In order of first appearance, which is the painting order.
  std::vector<Track> static_tracks, moving_tracks;
  absl::flat_hash_map<std::string, size_t> track_indexes;
  Drawing out;
  for (int i = 0; i < scene_count; ++i) {
    const Scene scene = ComposeScene(picture.frames[i], kAnimatedPitch);
    out.width = std::max(out.width, scene.width);
    out.height = std::max(out.height, scene.height);
    for (const Sprite& sprite : scene.sprites) {
      std::vector<Track>& tracks =
          sprite.id.empty() ? static_tracks : moving_tracks;
      const std::string key =
          sprite.id.empty() ? absl::StrCat(sprite.x, " ", sprite.y, sprite.svg)
                            : sprite.id;
      const auto [entry, is_new] =
          track_indexes.try_emplace(key, tracks.size());
      if (is_new) tracks.emplace_back();
      tracks[entry->second].Add(i, sprite);
    }
  }
  for (const Track& track : static_tracks) out.svg += track.ToSvg(scene_count);
  for (const Track& track : moving_tracks) out.svg += track.ToSvg(scene_count);
  return out;
}

Drawing DrawHeading(const Picture& picture, int width) {
  Drawing out{width};
  const auto draw_paragraph = [&](std::string_view text, int size,
                                  std::string_view color,
                                  std::string_view attributes = "") {
    const int line_height = size * 3 / 2;
    for (const std::string& line :
         WrapPrintable(text, width * 100 / GetTextWidth(100, size))) {
      out.DrawText(0, out.height + line_height / 2, size, color, line,
                   attributes);
      out.height += line_height;
    }
  };
  draw_paragraph(picture.title, 17, kTextColor, R"( font-weight="bold")");
  draw_paragraph(picture.summary, 15, kTextColor);
  for (const std::string& note : picture.notes)
    draw_paragraph(note, kCaptionSize, kGray);
  if (!picture.color_note.empty())
    draw_paragraph(picture.color_note, kCaptionSize, kGray);
  return out;
}

}  // namespace

std::string RenderSvg(const Picture& picture) {
  const Drawing frames =
      picture.is_animated ? AnimateFrames(picture) : DrawFrames(picture);
  Drawing page;
  page.AddChild(DrawHeading(picture, std::max(frames.width, kMinPageWidth)),
                kMargin, kMargin);
  if (!picture.frames.empty())
    page.AddChild(frames, kMargin, page.height + kFrameGap);
  return absl::StrFormat(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="%1$d" height="%2$d" viewBox="0 0 %1$d %2$d" font-family="'DejaVu Sans Mono', Menlo, Consolas, monospace">
<title>%3$s</title>
<rect width="%1$d" height="%2$d" fill="%4$s"/>
%5$s</svg>
)",
      page.width + kMargin, page.height + kMargin,
      EscapeXml(EscapeUnprintable(picture.title)), kWhite, page.svg);
}

}  // namespace solvemill
