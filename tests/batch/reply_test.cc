// Tests the extraction of an answer from a reply. The replies are
// model-written, in the formats that language models use.

#include "batch/jobs/check/reply.h"

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "batch/core/random.h"
#include "batch/problems/hide_and_seek/binding.h"
#include "batch/problems/puzzle/binding.h"
#include "batch/problems/sharks/binding.h"
#include "gtest/gtest.h"
#include "solvers/puzzle/replay.h"

namespace solvemill {
namespace {

// Formats `reply` as "DRR", "#3", "#3 DRR", "missing" or "malformed".
std::string FormatReply(const ParsedReply& reply, CountMoves count_moves) {
  const auto& [number, moves, is_tentative, error] = reply;
  if (!error.empty()) return "malformed";
  std::vector<std::string> parts;
  if (number) parts.push_back(absl::StrCat("#", *number));
  const auto parsed = puzzle::ParseMoves(moves.value_or("?"));
  if (count_moves == PuzzleBinding::CountMoves && parsed.ok() &&
      (parsed->empty() || !parsed->front().tile ||
       parsed->front().direction == 0)) {
    std::string& directions = parts.emplace_back();
    for (const auto [direction, count, tile] : *parsed)
      directions +=
          tile ? absl::StrCat("<", *tile, ">") : std::string(count, direction);
  } else if (moves) {
    parts.push_back(
        absl::StrReplaceAll(*moves, {{" ", ""}, {",", ""}, {"x", "*"}}));
  }
  return parts.empty() ? "missing" : absl::StrJoin(parts, " ");
}

std::string FindAndFormatAnswer(
    std::string_view reply,
    CountMoves count_moves = PuzzleBinding::CountMoves) {
  return FormatReply(FindAnswer(reply, count_moves), count_moves);
}

// The notations of a problem's moves.
struct MoveNotations {
  CountMoves count_moves;
  // Indexed by move, then by style. Style 0 is the canonical notation.
  std::vector<std::vector<std::string_view>> notations;
};

struct Solution {
  std::string canonical;
  std::string inline_text;
  std::string list_text;
};

Solution MakeRandomSolution(const MoveNotations& moves, Random& random) {
  constexpr std::string_view kSeparators[] = {
      " ", ", ", " -> ", " → ", R"( \rightarrow )", "; ", ", then "};
  constexpr std::string_view kItemTemplates[] = {
      "%d. %s\n",
      "Step %d: %s\n",
      "%d) **%s**\n",
      "**Step %d:** Move %s (it gets closer)\n\n",
      "### Step %d\n%s\n",
      "| %d | %s | fine |\n",
      "Step %d: %s\n```\n1 2 3\n4 0 5\n```\n"};
  const size_t style = random.NextBelow(moves.notations.front().size());
  const std::string_view separator =
      kSeparators[random.NextBelow(std::size(kSeparators))];
  const std::string_view item_template =
      kItemTemplates[random.NextBelow(std::size(kItemTemplates))];
  Solution solution;
  for (int i = 1, length = 2 + random.NextBelow(12); i <= length; ++i) {
    const auto& move =
        moves.notations[random.NextBelow(moves.notations.size())];
    solution.canonical += move.front();
    absl::StrAppend(&solution.inline_text, i > 1 ? separator : "", move[style]);
    solution.list_text += absl::StrReplaceAll(
        item_template, {{"%d", absl::StrCat(i)}, {"%s", move[style]}});
  }
  return solution;
}

// $A is the final answer, $L is $A as a list, and $B is a distractor. $B must
// never be extracted, or a reply with a wrong $A could be graded as correct.
TEST(ReplyTest, ExtractsFinalAnswerFromEveryTemplate) {
  constexpr std::string_view kTemplates[] = {
      "$A",
      "<answer>$A</answer> I hope this clears things up!",
      "First I tried $B, which fails.\n<ANSWER>\n$A\n</ANSWER>\nNot $B.",
      "<answer>$B</answer> Wait, that is wrong. <answer>$A</answer>",
      "I will use <answer></answer> tags.\n<answer>$A",
      "<answer>\n$L</answer>",
      "<answer>The moves are $A.</answer>",
      "<think>The answer is $B.</think>\nThe moves: $A.",
      "Final answer: $B</think>$A",
      "$A\n<think>Or is it \\boxed{$B}",
      "Maybe $B? No. $$\\boxed{$A}$$ Check: $B differs.",
      "\\[ \\boxed{\\text{$A}} \\]",
      ("The answer is $B... no.\n\n**Final answer:** $A\n\nLet me know if the "
       "answer is unclear."),
      "## Final Answer\n\n```text\n$A\n```\nThat is my final answer.",
      "The answer is $B. Let me see again. Final answer: the moves are $A.",
      "Final answer:\n$L\nGood luck, and keep it up.",
      "So the answer is **$A**. I checked it.",
      "The final answer is: `$A`, as the others are longer.",
      ("```json\n{\"why\": \"$B fails\", \"moves\": \"$A\", \"note\": \"gap at "
       "the bottom right\"}\n```"),
      ("Start:\n```\n1 2 3\n0 5 6\n4 7 8\n```\nMoves: $A\nGoal:\n```\n1 2 3\n4 "
       "5 6\n7 8 0\n```"),
      "Here:\n```\n$A\n```\nThat works.",
      "Let us see.\n$L\nNow the blank is at the bottom right.",
      ("I see that $B is too long.\nOne shortest way is $A. I hope it is "
       "right, and "
       "clears "
       "things up!"),
  };
  const MoveNotations problems[] = {
      {PuzzleBinding::CountMoves,
       {{"U", "up", "Up", "**UP**"},
        {"D", "down", "Down", "**DOWN**"},
        {"L", "left", "Left", "**LEFT**"},
        {"R", "right", "Right", "**RIGHT**"}}},
      {HideAndSeekBinding::CountMoves,
       {{"-1", "−1", "$-1$"},
        {"+1", "+1", "$+1$"},
        {"*2", "×2", R"($\times 2$)"}}},
      {SharksBinding::CountMoves,
       {{"4@2", "4 @ 2"}, {"3@16", "3 @ 16"}, {"12@100", "12 @ 100"}}}};
  for (int seed = 0; seed < 15; ++seed) {
    Random random(seed, 0);
    for (const MoveNotations& moves : problems) {
      for (const std::string_view reply_template : kTemplates) {
        const Solution expected = MakeRandomSolution(moves, random);
        std::string inline_text = expected.inline_text;
        if (reply_template.starts_with("```json"))
          inline_text = absl::StrReplaceAll(inline_text, {{"\\", "\\\\"}});
        const std::string reply = absl::StrReplaceAll(
            reply_template,
            {{"$A", inline_text},
             {"$L", expected.list_text},
             {"$B", MakeRandomSolution(moves, random).inline_text}});
        EXPECT_EQ(FindAndFormatAnswer(reply, moves.count_moves),
                  expected.canonical)
            << reply;
      }
    }
  }
}

using Cases = std::vector<std::pair<std::string_view, std::string_view>>;

TEST(ReplyTest, ExtractsOnlyUnambiguousNumbers) {
  for (const auto& [reply, expected] :
       Cases{{"Final answer: 2", "#2"},
             {"It could be 3.\n\\boxed{2 \\text{ seconds}}", "#2"},
             {"The answer is 12,345 seconds, by walking.", "#12345"},
             {"**Answer:** 2.0.", "#2"},
             {R"({"solution": "by halving", "answer": 2})", "#2"},
             {R"({"moves": ["-1", "*2"], "answer": 1})", "#1 -1*2"},
             {"The answer is 1 second: -1, *2.", "#1 -1*2"},
             {"2", "#2"},
             {"Minimum time = 0 + 1 + 0 = 1 s", "#1"},
             {"Final answer: -1", "-1"},
             {"It takes 2 seconds from 5 to 17.", "#2"},
             {"The answer is 2. Only the -1 and +1 steps cost time.",
              "malformed"},
             {"Final answer: 1. Note that 16 +1 = 17.", "malformed"},
             {"Moves: -1 *2 *2 +1\nCheck: (5-1)*2*2+1 = 17.", "malformed"},
             {"The answer is 3. Counting again, I get 5.", "malformed"},
             {"The route has 4 moves.", "malformed"},
             {"The answer is 2 or 3.", "malformed"},
             {"The answer is 2 (or 3).", "malformed"},
             {"The answer is 2, maybe 3.", "malformed"},
             {"The answer is 2 to 5.", "malformed"},
             {"The answer is 2 plus 1, so 3.", "malformed"},
             {R"(The answer is $2 \times 3 = 6$.)", "malformed"},
             {R"(\boxed{\sqrt{2}})", "malformed"},
             {R"(\boxed{\neq 2})", "malformed"},
             {R"(\boxed{>2})", "malformed"},
             {"Final answer: –2", "-2"},
             {"Final answer: -1 twice", "malformed"},
             {"Final answer: -1 *2 (3 times)", "malformed"},
             {"<answer>-1 *2 /2</answer>", "malformed"},
             {"The answer is 2 + 1 = 3.", "malformed"},
             {"\\boxed{2.5}", "malformed"},
             {"\\boxed{\\frac{4}{2}}", "malformed"},
             {"\\boxed{2", "malformed"},
             {"<answer>2, 3, 4</answer>", "malformed"},
             {"<answer>2\n3</answer>", "malformed"},
             {"Final answer: 5 → 4 → 8", "malformed"},
             {"The answer is 2.\nFinal answer: I cannot tell.", "malformed"}})
    EXPECT_EQ(FindAndFormatAnswer(reply, HideAndSeekBinding::CountMoves),
              expected)
        << reply;
}

TEST(ReplyTest, DoesNotParseProseAsMoves) {
  for (
      const auto& [reply, expected] : Cases{
          {"I give up.", "malformed"},
          {"Right, let me think. The gap is on the left.", "malformed"},
          {"The answer is left as an exercise.", "malformed"},
          {"The board is\n1 2 3\n4 0 5\n7 8 6", "malformed"},
          {"```\n1 2 3\n4 _ 5\n7 8 6\n```", "malformed"},
          {"<think>Maybe DRD? Not sure, let me", "missing"},
          {"<answer>DRR or DRD</answer>", "malformed"},
          {"<answer>DRR\nNo, DDL</answer>", "malformed"},
          {"DRR <answer>no idea</answer>", "malformed"},
          {"Final answer: down, right, jump, left", "malformed"},
          {"1. Down\n2. Left or right\n3. Right", "malformed"},
          {"Final answer: either UL or DRD", "malformed"},
          {"Final answer: not DRD", "malformed"},
          {"Final answer: DRD followed by L", "malformed"},
          {"<answer>DRD X</answer>", "malformed"},
          {"<answer>DRD (then L)</answer>", "malformed"},
          {R"({"moves": [{"tile": 2, "way": "up"}, {"tile": 5, "way": "left"}]})",
           "malformed"},
          {"[THINK]Maybe DRD", "missing"},
          {"<answer>UUU</answer> This answer is 3 moves long.", "UUU"},
          {"Go down, right. I checked that the answer is Right.", "malformed"},
          {"The answer is right.", "R"},
          {"The answer is 3. The first move is D.", "#3"},
          {"1. Down\n1. Right\n5. Up", "DRU"},
          {"1. Down two cells\n2. Right", "DDR"},
          {"First, move the blank down. Then move it right.", "DR"},
          {"DRD\n\n(U = up, D = down, L = left, R = right)", "DRD"},
          {"D R D\n\nThe allowed moves are U, D, L, R.", "DRD"},
          {"moves=DRD", "DRD"},
          {"<answer>DRD -1</answer>", "#-1 DRD"},
          {"Answer: RDD. Wait, no.\n\nCorrected answer: DRD", "DRD"},
          {"Moves: D R D\nTiles moved: 2, 5, 6", "DRD"},
          {"Moves: DRD\nConfidence: high", "DRD"},
          {"Answer: DRD. After D, R the board is 1 2 3 / 4 5 0 / 7 8 6.",
           "DRD"},
          {"Answer: DRDU. The correct sequence is DRD.", "malformed"},
          {"Slide tile 8", "<8>"},
          {"No solution exists.", "#-1"},
          {"DRD. I don't think this is unsolvable.", "malformed"},
          {"Is it unsolvable? No. I give up", "malformed"},
          {"Just move the blank right.", "R"},
          {"The answer is up.", "U"},
          {"Down. Right. Right.", "DRR"},
          {"Go down (past 4), then right twice.", "DRR"},
          {"Final answer: D-R-R (3 moves)", "#3 DRR"},
          {"\\boxed{D, R \\times 2}", "DRR"},
          {"- down\n- right\n- right\n\nDone.", "DRR"},
          {"Step 1: down, Step 2: right, Step 3: right.", "DRR"},
          {"Slide tiles 4, 7, 8!", "<4><7><8>"},
          {"1. Move tile 4\n2. Move tile 7", "<4><7>"},
          {"<answer>[8]</answer>", "<8>"},
          {"<answer>8</answer>", "#8"},
          {"The answer is 3 moves (DDL).", "#3 DDL"},
          {"By parity it is unsolvable.", "#-1"},
          {"DRR works, so it is not unsolvable.", "malformed"},
          {R"({"steps": [{"move": "down"}, {"move": "up"}], "n": "x"})",
           "malformed"},
          {"The first 2 moves are R, D.", "malformed"},
          {"Answer: 3 moves each for both halves", "malformed"},
          {"Moves: R, D\nThe remaining ones are easy.", "malformed"},
          {"The sequence DRR came up.", "malformed"},
          {"Moves: D, R, ...", "malformed"},
          {"Moves: DRR\nThen move up at the end.", "malformed"},
          {"1. Down\n2. Right\n3. Swap 5 and 6", "malformed"},
          {"Solution: (RD)×2, R", "malformed"},
          {"Answer: DRR. No path is shorter.", "DRR"}})
    EXPECT_EQ(FindAndFormatAnswer(reply), expected) << reply;
}

TEST(ReplyTest, PatternOverridesDefaultRules) {
  const RE2 pattern(R"(\[\[(.*?)\]\])");
  for (const auto& [reply, expected] :
       Cases{{"[[UU]] [[**D**, R×2]] <answer>L</answer>", "DRR"},
             {"<think>[[3]]", "missing"},
             {"[[3 moves]]", "#3"},
             {"[[1. down]]", "D"},
             {"[[perhaps DRR]]", "malformed"},
             {"[[DRR (unless DDR)]]", "malformed"},
             {"[[D(2) R]]", "malformed"},
             {R"([[D R \leftarrow]])", "DRL"},
             {"DRR", "missing"}})
    EXPECT_EQ(
        FormatReply(ExtractAnswer(reply, pattern, PuzzleBinding::CountMoves),
                    PuzzleBinding::CountMoves),
        expected)
        << reply;
}

// Counts the bytes passed to `count_moves`. Unlike elapsed time, that count
// exposes quadratic work on a small reply.
TEST(ReplyTest, WorkIsLinearInReplySize) {
  static size_t bytes_read;
  const CountMoves count_moves = [](std::string_view text) {
    bytes_read += text.size();
    return PuzzleBinding::CountMoves(text);
  };
  for (const std::string_view fragment :
       {"<answer>", "\\boxed{", "the answer is ", "- up or down\n",
        "1. left so\n", "```\n", "R x2 ", "x1R ", "{\"moves\": ", "up. so "}) {
    std::string reply = "D ";
    for (int i = 0; i < 300; ++i) reply += fragment;
    bytes_read = 0;
    FindAnswer(reply, count_moves);
    EXPECT_LT(bytes_read, 10 * reply.size()) << fragment;
  }
}

TEST(ReplyTest, CommaBetweenEvictionsIsNotAThousandsSeparator) {
  EXPECT_EQ(ParseProse("4@2,103@6,7@9", SharksBinding::CountMoves, false).moves,
            "4@2 103@6 7@9");
}

}  // namespace
}  // namespace solvemill
