// `show`: text and SVG pictures. Animations are evaluated as in a browser, and
// compared with the states of the solution.

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/shell.h"

namespace solvemill {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string ShowInstance(std::string_view instance,
                         std::string_view flags = "") {
  const Shell shell;
  shell.Write("in.jsonl", instance);
  return shell.RunForStdout(
      absl::StrCat("solvemill show in.jsonl --index 0 ", flags));
}

// Returns an instance in which sharks 1 and 2 move toward each other from the
// ends of the top row.
std::string MakeHeadOnSharks(int size, int time_limit = 0) {
  std::string grid = "1";
  for (int cell = 1; cell < size * size; ++cell)
    grid += cell == size - 1 ? ",2" : ",0";
  return absl::StrCat(R"({"sharks":{"size":)", size, R"(,"time_limit":)",
                      time_limit,
                      R"(,"scent_duration":2,"facing":[4,3],"grid":[)", grid,
                      R"(],"priorities":[4,1,2,3,4,1,2,3,4,1,2,3,4,1,2,3,)"
                      R"(3,1,2,4,3,1,2,4,3,1,2,4,3,1,2,4]}})");
}

TEST(ShowTest, DrawsBoards) {
  EXPECT_THAT(
      ShowInstance(R"({"puzzle":{"tiles":[1,2,0,3]}})", "--moves tile"),
      AllOf(HasSubstr("1 move: L\n"), HasSubstr("|  .  3 |   | *3  . |")));
  EXPECT_THAT(ShowInstance(R"({"puzzle":{"tiles":[2,1,3,0]}})"),
              AllOf(HasSubstr("Unsolvable"), HasSubstr("| 2 1 |   | 1 2 |")));
  EXPECT_THAT(ShowInstance(R"({"puzzle":{"tiles":[1,1,3,0]}})"),
              HasSubstr("Invalid: tiles[1] is 1"));
}

TEST(ShowTest, DrawsWalksAndJumps) {
  EXPECT_THAT(ShowInstance(R"({"hide_and_seek":{"start":5,"target":8}})"),
              testing::EndsWith(R"(5 to 8, by second 1
4     5     8
+-----+-----+
<-----o -1
o===========> *2
)"));
  EXPECT_THAT(ShowInstance(R"({"hide_and_seek":{"start":4,"target":4}})"),
              HasSubstr("in 0 seconds"));
}

TEST(ShowTest, WrapsTheLongestRouteAt80Columns) {
  const std::string text = ShowInstance(
      R"({"hide_and_seek":{"start":0,"target":768614336404564650}})");
  EXPECT_THAT(text, HasSubstr("to 768614336404564650, by second 30"));
  EXPECT_THAT(text, Not(testing::ContainsRegex("[^\n]{81}")));
}

TEST(ShowTest, DrawsSharksAndScents) {
  EXPECT_THAT(
      ShowInstance(MakeHeadOnSharks(3)),
      AllOf(HasSubstr("alone at second 1"), HasSubstr("second 1: #2 out"),
            HasSubstr("|  1>   . *2< |    | 1:1  1> 2:1 |")));
}

TEST(ShowTest, CropsALongGameOnALargeGridToItsEviction) {
  const std::string text = ShowInstance(MakeHeadOnSharks(255));
  EXPECT_THAT(text,
              AllOf(HasSubstr("second 126"), HasSubstr("second 127: #2 out"),
                    Not(HasSubstr("second 125")),
                    HasSubstr("rows 1-11, columns 124-134")));
  EXPECT_LT(text.size(), 4000);
  EXPECT_THAT(ShowInstance(MakeHeadOnSharks(256, 1'000'000)),
              AllOf(HasSubstr("Unsolvable"),
                    testing::ContainsRegex("second 0\\s+second 1000000")));
}

TEST(ShowTest, EscapesAnId) {
  constexpr std::string_view kInstance =
      R"({"id":"</title>&\u001b[2J\u0000\u009b\u202e\uffff\u00e9"})";
  constexpr std::string_view kEscapedSuffix =
      "\\u001b[2J\\u0000\\u009b\\u202e\\uffff\u00e9";
  EXPECT_THAT(ShowInstance(kInstance),
              HasSubstr(absl::StrCat("</title>&", kEscapedSuffix, "\n")));
  EXPECT_THAT(ShowInstance(kInstance, "-o -"),
              HasSubstr(absl::StrCat("&lt;/title&gt;&amp;", kEscapedSuffix,
                                     "</title>")));
}

TEST(ShowTest, TruncatesALongIdAtACharacterBoundary) {
  std::string id = "a";
  for (int i = 0; i < 1000; ++i) id += "\u4e0a";
  const Shell shell;
  shell.Write("out.svg",
              ShowInstance(absl::StrCat(R"({"id":")", id, "\"}"), "-o -"));
  shell.RunForStdout("iconv -f UTF-8 -t UTF-16 out.svg");
  EXPECT_LT(shell.Read("out.svg").size(), 2000);
}

TEST(ShowTest, ReportsUsageErrors) {
  const Shell shell;
  const std::string show = "solvemill show $SOURCE/examples/mixed.jsonl ";
  const std::pair<const char*, const char*> kCases[] = {
      {"--index 6", "has 6 instances"},
      {"--index 0 -o picture.png", "a picture is SVG"},
      {"--index 0 --id a", "--index or --id, not both"},
      {"--id unknown", R"(no instance has the id "unknown")"},
      {"--steps 2..1", "--steps: 2..1 is empty"},
      {"--seconds 1", "--seconds: there is no such option"},
      {"--index 5 --trace --animate", "-o, --solution or --animate"},
      {"--animate", "-o PICTURE.svg"},
  };
  for (const auto& [flags, reason] : kCases)
    EXPECT_THAT(shell.RunForStderr(2, show + flags), HasSubstr(reason));
  EXPECT_EQ(shell.RunForStdout(show),
            shell.RunForStdout(show + "--id 'three moves'"));
}

TEST(ShowTest, DrawsAnAttemptUpToWhereItFails) {
  constexpr std::string_view kBoard = R"({"tiles":"103425786"})";
  EXPECT_THAT(
      ShowInstance(kBoard, "--solution 'down, R2, U'"),
      AllOf(HasSubstr("3 moves: DRD"),
            HasSubstr("move 3 (R) takes the blank off"), HasSubstr("2. R"),
            Not(HasSubstr("3. ")), HasSubstr("^ fails here")));
  EXPECT_THAT(ShowInstance(kBoard, "--solution LRDRD"),
              HasSubstr("2 more than the optimal 3"));
  EXPECT_THAT(ShowInstance(R"({"start":5,"target":8})", "--solution '*2 -1'"),
              AllOf(HasSubstr("ends at 9, not at 8"), HasSubstr("5 to 9"),
                    HasSubstr("^ fails here")));
  EXPECT_THAT(ShowInstance(MakeHeadOnSharks(3), "--solution 2@2"),
              HasSubstr("^ fails here"));
}

TEST(ShowTest, DrawsPartOfALongSolution) {
  const std::string game =
      ShowInstance(MakeHeadOnSharks(20, 500), "--steps 40..42");
  EXPECT_THAT(game, AllOf(HasSubstr("second 41"), Not(HasSubstr("second 0")),
                          HasSubstr("A scent lasts\n2 moves")));
  const std::string board = Shell().RunForStdout(
      "solvemill generate --problem puzzle --board 20x20 --count 1 | solvemill "
      "show - --bounds --effort 1");
  EXPECT_THAT(board,
              AllOf(HasSubstr("the fewest are at least"),
                    HasSubstr("the first and the last 12 moves; --steps"),
                    testing::ContainsRegex(R"(\.\.\. [0-9]+\. [UDLR])")));
  EXPECT_LT(board.size(), 30'000);
}

TEST(ShowTest, DrawsTheRequestedSteps) {
  constexpr std::string_view kBoard = R"({"tiles":"103425786"})";
  EXPECT_THAT(
      ShowInstance(kBoard, "--steps 1..2"),
      AllOf(HasSubstr("move 1 to move 2 of 3; --steps"), testing::EndsWith(R"(
1. D           2. R
+----------+   +----------+
|  1 *2  3 |   |  1  2  3 |
|  4  .  5 |   |  4 *5  . |
|  7  8  6 |   |  7  8  6 |
+----------+   +----------+
)")));
  EXPECT_THAT(ShowInstance(R"({"start":5,"target":17})", "--steps 1..3"),
              AllOf(HasSubstr("4 to 16, by second 1"), Not(HasSubstr("> +1"))));
  EXPECT_THAT(ShowInstance(kBoard, "--solution DRR --steps 0..1"),
              Not(HasSubstr("fails here")));
  EXPECT_THAT(ShowInstance(kBoard, "--solution DRR --steps 2"),
              HasSubstr("fails here"));
}

TEST(ShowTest, ReportsARangePastTheEnd) {
  for (const std::string& instance :
       {std::string(R"({"tiles":"123456708"})"),
        std::string(R"({"start":4,"target":8})"), MakeHeadOnSharks(3)}) {
    EXPECT_THAT(ShowInstance(instance, "--steps 7..9"),
                testing::ContainsRegex("past the end, which is at .* 1"));
  }
}

TEST(ShowTest, ReportsWhereALongAttemptIsTruncated) {
  constexpr std::string_view kPair = R"({"start":5,"target":8})";
  const std::string attempt =
      R"sh(--solution "$(printf '+1 -1 %.0s' {1..600})" )sh";
  EXPECT_THAT(ShowInstance(kPair, attempt),
              AllOf(HasSubstr("move 0 to move 1000 of 1200; --steps"),
                    Not(HasSubstr("fails here"))));
  EXPECT_THAT(ShowInstance(kPair, attempt + "--steps 1100..1200"),
              AllOf(HasSubstr("by second 1200"), HasSubstr("fails here")));
}

TEST(ShowTest, ManyFramesHaveAnAspectRatioNearOne) {
  const std::string size = Shell().RunForStdout(
      R"sh(echo "{\"tiles\":[$(seq -s, 24),0]}" | solvemill show - --bounds -o - )sh"
      R"sh(--solution "$(printf 'LR%.0s' {1..46})" > out.svg && )sh"
      R"sh(grep -oP 'viewBox="0 0 \K[^"]*' out.svg)sh");
  const std::pair<std::string, std::string> sides = absl::StrSplit(size, ' ');
  EXPECT_NEAR(std::stod(sides.second) / std::stod(sides.first), 1, 0.2);
}

// Returns the part of `text` between `before` and the next `end`, or "" if
// `before` does not occur.
std::string ExtractBetween(std::string_view text, std::string_view before,
                           char end) {
  const size_t start = text.find(before);
  if (start == std::string_view::npos) return "";
  text.remove_prefix(start + before.size());
  return std::string(text.substr(0, text.find(end)));
}

std::string GetAttribute(std::string_view tag, std::string_view name) {
  return ExtractBetween(tag, absl::StrCat(" ", name, "=\""), '"');
}

struct Point {
  double x = 0;
  double y = 0;
};

// Parses "X" or "X Y". The default Y is 0.
Point ParsePoint(const std::string& text) {
  size_t end = 0;
  const double x = std::stod(text, &end);
  return {x, end < text.size() ? std::stod(text.substr(end)) : 0};
}

// Returns the value of the animation element `tag`, `seconds` after page load.
Point EvaluateAnimation(std::string_view tag, double seconds) {
  const std::vector<std::string> values =
      absl::StrSplit(GetAttribute(tag, "values"), ';');
  const std::vector<std::string> key_times =
      absl::StrSplit(GetAttribute(tag, "keyTimes"), ';');
  std::vector<double> times(key_times.size());
  std::ranges::transform(key_times, times.begin(),
                         [](const auto& time) { return std::stod(time); });
  // A browser ignores an element that breaks one of these rules.
  EXPECT_TRUE(times.size() == values.size() && std::ranges::is_sorted(times) &&
              times.front() == 0 && times.back() == 1)
      << tag;
  double progress = seconds / std::stod(GetAttribute(tag, "dur"));
  if (GetAttribute(tag, "repeatCount") == "indefinite")
    progress -= static_cast<int>(progress);
  const size_t next = std::ranges::upper_bound(times, progress) - times.begin();
  const Point from = ParsePoint(values.at(next - 1));
  if (GetAttribute(tag, "calcMode") == "discrete") return from;
  const Point to = ParsePoint(values.at(next));
  const double fraction =
      (progress - times[next - 1]) / (times[next] - times[next - 1]);
  return {from.x + (to.x - from.x) * fraction,
          from.y + (to.y - from.y) * fraction};
}

struct Shape {
  std::string tag;  // With the text that follows it.
  Point origin;
};

// Returns the shapes that are visible at `seconds`, or with nullopt those in a
// viewer that does not support animation.
std::vector<Shape> GetVisibleShapes(std::string_view svg,
                                    std::optional<double> seconds) {
  struct Group {
    Point translation;
    bool is_hidden = false;
  };
  std::vector<Group> groups;
  std::vector<Shape> shapes;
  for (const std::string_view tag : absl::StrSplit(svg, '<')) {
    if (tag.starts_with("g ")) {
      const std::string translation = ExtractBetween(tag, "translate(", ')');
      groups.push_back({translation.empty() ? Point() : ParsePoint(translation),
                        GetAttribute(tag, "opacity") == "0"});
    } else if (tag.starts_with("/g>")) {
      groups.pop_back();
    } else if (tag.starts_with("animateTransform ")) {
      if (seconds) groups.back().translation = EvaluateAnimation(tag, *seconds);
    } else if (tag.starts_with("animate ")) {
      if (seconds)
        groups.back().is_hidden = EvaluateAnimation(tag, *seconds).x == 0;
    } else if (!groups.empty() && !tag.starts_with("/") &&
               std::ranges::none_of(groups, &Group::is_hidden)) {
      Shape& shape = shapes.emplace_back(std::string(tag));
      for (const Group& group : groups) {
        shape.origin.x += group.translation.x;
        shape.origin.y += group.translation.y;
      }
    }
  }
  return shapes;
}

// Returns a time near the end of `scene`, when no shape is moving. Scenes last
// 0.5 s, after an initial pause of 1.5 s.
double GetSceneTime(int scene) { return 1.5 + (scene + 0.8) * 0.5; }

std::string GetText(const std::vector<Shape>& shapes) {
  std::string text;
  for (const Shape& shape : shapes) {
    if (shape.tag.starts_with("text "))
      absl::StrAppend(&text, ExtractBetween(shape.tag, ">", '\n'), "\n");
  }
  return text;
}

// Maps a 1-based (row, column) to its content: "5" for a tile, "3 270" for a
// shark and the angle of its arrow, or "scent 3".
using Cells = std::map<std::pair<double, double>, std::string>;

Cells GetCells(const std::vector<Shape>& shapes) {
  const std::string text = GetText(shapes);
  const int top = std::stoi("0" + ExtractBetween(text, "\nrows ", '-'));
  const int left = std::stoi("0" + ExtractBetween(text, ", columns ", '-'));
  const auto grid_lines = std::ranges::find_if(shapes, [](const Shape& shape) {
    return shape.tag.starts_with("path d=\"M1 0v");
  });
  Cells cells;
  for (auto box = grid_lines; box != shapes.end(); ++box) {
    if (!box->tag.starts_with("rect x=\"0\"")) continue;
    const double pitch = std::stoi(GetAttribute(box->tag, "width")) + 2;
    const std::string angle = ExtractBetween(box[1].tag, "rotate(", ')');
    cells[{
        (box->origin.y - grid_lines->origin.y - 2) / pitch + std::max(top, 1),
        (box->origin.x - grid_lines->origin.x - 2) / pitch +
            std::max(left, 1)}] +=
        absl::StrCat(absl::StrContains(box->tag, "opacity") ? "scent " : "",
                     ExtractBetween(box[angle.empty() ? 1 : 2].tag, ">", '\n'),
                     angle.empty() ? "" : " ", angle);
  }
  return cells;
}

class Board {
 public:
  // Constructs the goal board, with the blank last.
  Board(int row_count, int column_count) : blank_(row_count, column_count) {
    for (int tile = 1; tile < row_count * column_count; ++tile)
      cells_[{(tile - 1) / column_count + 1, (tile - 1) % column_count + 1}] =
          absl::StrCat(tile);
  }

  void MoveBlank(char direction) {
    const std::pair<double, double> to = {
        blank_.first + (direction == 'D') - (direction == 'U'),
        blank_.second + (direction == 'R') - (direction == 'L')};
    cells_[blank_] = cells_.at(to);
    cells_.erase(to);
    blank_ = to;
  }

  const Cells& cells() const { return cells_; }

 private:
  Cells cells_;
  std::pair<double, double> blank_;
};

std::string RepeatText(std::string_view text, int times) {
  std::string repeated;
  for (int i = 0; i < times; ++i) repeated += text;
  return repeated;
}

// Returns the animation of `moves` as an attempt that starts at the goal board,
// so that a test can choose any legal moves.
std::string AnimateFromGoal(int row_count, int column_count,
                            std::string_view moves,
                            std::string_view flags = "") {
  return Shell().RunForStdout(
      absl::StrCat(R"(echo "{\"width\":)", column_count,
                   R"(,\"tiles\":[$(seq -s, )", row_count * column_count - 1,
                   R"(),0]}" | solvemill show - --bounds --animate )",
                   "-o - --solution ", moves, " ", flags));
}

std::string AnimateExample(int index, std::string_view flags = "") {
  return Shell().RunForStdout(absl::StrCat(
      "solvemill show $SOURCE/examples/mixed.jsonl --animate -o - ", "--index ",
      index, " ", flags));
}

TEST(AnimateTest, PlaysASolutionToTheGoalInALoop) {
  const std::string svg = AnimateExample(1);
  EXPECT_THAT(svg, Not(HasSubstr("script")));
  const std::string moves = ExtractBetween(svg, "31 moves: ", '<');
  ASSERT_EQ(moves.size(), 31);
  Board board(3, 3);
  for (int move = 31; move > 0; --move) {
    const std::vector<Shape> visible =
        GetVisibleShapes(svg, GetSceneTime(move));
    ASSERT_EQ(GetCells(visible), board.cells()) << move;
    EXPECT_THAT(
        GetText(visible),
        HasSubstr(absl::StrCat("\n", move, ". ", moves.substr(move - 1, 1))));
    board.MoveBlank("DURL"[std::string_view("UDLR").find(moves[move - 1])]);
  }
  const double duration = std::stod(GetAttribute(svg, "dur"));
  EXPECT_EQ(GetCells(GetVisibleShapes(svg, 0)), board.cells());
  EXPECT_EQ(GetCells(GetVisibleShapes(svg, duration - 0.1)),
            Board(3, 3).cells());
  EXPECT_EQ(GetCells(GetVisibleShapes(svg, duration + 0.1)), board.cells());
  EXPECT_EQ(GetCells(GetVisibleShapes(svg, std::nullopt)), board.cells());
  EXPECT_EQ(GetText(GetVisibleShapes(svg, std::nullopt)),
            GetText(GetVisibleShapes(svg, 0)));
}

TEST(AnimateTest, SlidesATileBetweenItsCells) {
  const Cells cells =
      GetCells(GetVisibleShapes(AnimateFromGoal(2, 2, "LR"), 2.15));
  const auto [row, column] = cells.rbegin()->first;
  EXPECT_EQ(cells.rbegin()->second, "3");
  EXPECT_EQ(row, 2);
  EXPECT_NEAR(column, 1.5, 0.01);
}

TEST(AnimateTest, PlaysAPartOfAnAttemptAndMarksItsEnd) {
  constexpr std::string_view kMoves = "ULLDRRUR";
  const std::string svg = AnimateFromGoal(2, 3, kMoves, "--steps 2..7");
  Board board(2, 3);
  for (int move = 1; move <= 7; ++move) {
    board.MoveBlank(kMoves[move - 1]);
    if (move < 2) continue;
    const std::vector<Shape> visible =
        GetVisibleShapes(svg, GetSceneTime(move - 2));
    EXPECT_EQ(GetCells(visible), board.cells()) << move;
    EXPECT_EQ(absl::StrContains(GetText(visible), "fails here"), move == 7);
  }
}

TEST(AnimateTest, FollowsTheBlankOverALargeBoard) {
  const std::string moves = RepeatText("L", 19) + "U" + RepeatText("R", 19);
  const std::string svg = AnimateFromGoal(2, 20, moves);
  Board board(2, 20);
  for (int scene = 1; const char direction : moves) {
    board.MoveBlank(direction);
    const Cells cells = GetCells(GetVisibleShapes(svg, GetSceneTime(scene++)));
    ASSERT_EQ(cells.size(), 2 * 11 - 1);
    ASSERT_TRUE(std::ranges::includes(board.cells(), cells)) << scene;
  }
}

TEST(AnimateTest, SizePerMoveIsIndependentOfCellCount) {
  const size_t size = AnimateFromGoal(10, 10, RepeatText("ULDR", 3)).size();
  const size_t longer_size =
      AnimateFromGoal(10, 10, RepeatText("ULDR", 28)).size();
  EXPECT_GT(longer_size, size);
  EXPECT_LT(longer_size - size, 100 * 450);
}

TEST(AnimateTest, TruncatesAt1000MovesWithANote) {
  const std::string svg = AnimateFromGoal(2, 2, RepeatText("ULDR", 300));
  const std::vector<Shape> visible = GetVisibleShapes(svg, GetSceneTime(1000));
  EXPECT_THAT(GetText(visible),
              AllOf(HasSubstr("move 0 to move 1000 of 1200"),
                    HasSubstr("--steps"), HasSubstr("1000. R")));
  Board board(2, 2);
  for (const char direction : RepeatText("ULDR", 250))
    board.MoveBlank(direction);
  EXPECT_EQ(GetCells(visible), board.cells());
}

// Returns the axis label at the position marker, which is the last of `shapes`.
std::string GetMarkerPosition(const std::vector<Shape>& shapes) {
  const Point marker = shapes.back().origin;
  for (const Shape& shape : shapes) {
    if (GetAttribute(shape.tag, "y") == "24" && shape.origin.y == marker.y &&
        shape.origin.x + std::stoi(GetAttribute(shape.tag, "x")) == marker.x)
      return ExtractBetween(shape.tag, ">", '\n');
  }
  return "no label";
}

TEST(AnimateTest, WalksARouteOverSeveralLines) {
  const std::string svg =
      AnimateExample(3, "--solution '+1 -1 +1 *2 *2 *2 -40 *2 +2 -1'");
  // The second line starts where the first one ends.
  for (int scene = 0;
       const int position : {5, 6, 5, 6, 12, 24, 48, 8, 16, 16, 18, 17}) {
    EXPECT_EQ(GetMarkerPosition(GetVisibleShapes(svg, GetSceneTime(scene++))),
              absl::StrCat(position));
  }
}

// Parses the lines that `show --trace` prints for one second.
Cells ParseTrace(std::string_view trace) {
  constexpr int kAngles[] = {0, 270, 90, 180, 0};
  Cells cells;
  for (const std::string_view line : absl::StrSplit(trace, '\n')) {
    const std::vector<std::string> words = absl::StrSplit(line, ' ');
    const auto parse_word = [&](int index) { return std::stoi(words[index]); };
    if (words[0] == "shark") {
      cells[{parse_word(2), parse_word(3)}] =
          absl::StrCat(words[1], " ", kAngles[parse_word(4)]);
    } else if (words[0] == "scent") {
      cells.try_emplace({parse_word(1), parse_word(2)}, "scent " + words[3]);
    }
  }
  return cells;
}

TEST(AnimateTest, SharkScenesMatchTheTrace) {
  const Shell shell;
  shell.RunForStdout(
      "solvemill generate --problem sharks --count 3 --seed 1 --grid-size 4 "
      "--min-answer 8 --max-answer 20 -o in.jsonl");
  for (int index = 0; index < 3; ++index) {
    const std::string show =
        absl::StrCat("solvemill show in.jsonl --index ", index);
    const std::string svg = shell.RunForStdout(show + " --animate -o -");
    const std::vector<std::string> trace = absl::StrSplit(
        shell.RunForStdout(show + " --trace"), "second ", absl::SkipEmpty());
    ASSERT_GT(trace.size(), 8);
    EXPECT_EQ(GetCells(GetVisibleShapes(svg, std::nullopt)),
              ParseTrace(trace[0]));
    for (int second = 0; second < std::ssize(trace); ++second) {
      ASSERT_EQ(GetCells(GetVisibleShapes(svg, GetSceneTime(second))),
                ParseTrace(trace[second]))
          << index << " at " << second;
    }
  }
}

TEST(AnimateTest, LimitsAGameWithManySharksTo100Seconds) {
  EXPECT_THAT(
      Shell().RunForStdout("solvemill generate --problem sharks --count 1 "
                           "--grid-size 30 --sharks 21 --unsolvable | "
                           "solvemill show - --animate -o - --steps 50..500"),
      AllOf(HasSubstr("At most 100 seconds"), HasSubstr(">second 150"),
            Not(HasSubstr(">second 151"))));
}

TEST(AnimateTest, IsStaticWithoutASolution) {
  const auto is_static =
      AllOf(HasSubstr("a still"), Not(HasSubstr("<animate")));
  EXPECT_THAT(AnimateExample(2), AllOf(is_static, HasSubstr(">goal<")));
  const Shell shell;
  EXPECT_THAT(shell.RunForStdout(
                  R"(echo '{"id":"<b>"}' | solvemill show - --animate -o -)"),
              AllOf(is_static, HasSubstr("Invalid"), HasSubstr("&lt;b&gt;")));
  shell.RunForStdout(
      "solvemill generate --problem sharks --count 1 --unsolvable -o in.jsonl");
  const std::string show = "solvemill show in.jsonl --animate -o -";
  EXPECT_THAT(shell.RunForStdout(show),
              AllOf(is_static, HasSubstr("With --steps")));
  EXPECT_THAT(shell.RunForStdout(show + " --steps 5..9"),
              HasSubstr("<animate"));
}

}  // namespace
}  // namespace solvemill
