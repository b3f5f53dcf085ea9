// The grammar behind ParseProse(): rewrites markup, tokenizes the text, finds
// the mentions of moves and counts, and selects one as the answer.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "batch/core/text.h"
#include "batch/jobs/check/reply.h"
#include "re2/re2.h"

namespace solvemill {
namespace {

// `classes` has one character for each element of `texts`, and ends in '\n'.
//
//   M  several moves: DRR      F  "final answer"     #  start of a list item
//   m  one move, or English    A  "answer"           :  colon or equals sign
//   a  arrow, as its letter    l  another label      i  "is", "are"
//   n  integer                 u  unit, or label     ,  separator
//   U  "unsolvable", as -1     t  "tile"             .  end of a sentence
//   ~  condition: "if", "or"   f  filler: "then"     \n end of a line
//   x  negation                c  cue: "solves"      (  start of a remark
//   !  retraction or doubt     w  any other word
//
// A remark in parentheses is deferred to the end of its clause, so that it
// interrupts no run of moves.
struct Tokens {
  std::string classes;
  std::vector<std::string> texts;
};

struct Rewrite {
  LazyRE2 pattern;
  std::string_view replacement;
};

// Applied in this order. No pattern reads far past the end of its match, which
// would make a global replacement quadratic.
const Rewrite kRewrites[] = {
    // Symbols and markup. An arrow starts with '&'.
    {{R"(×|\\times|\\cdot|\\ast)"}, " x"},
    {{R"(−|\\-|\B–\b)"}, "-"},
    {{R"(\\uparrow|[↑⬆])"}, " &up, "},
    {{R"(\\downarrow|[↓⬇])"}, " &down, "},
    {{R"(\\leftarrow|[←⬅])"}, " &left, "},
    {{R"(\\(?:long)?rightarrow|[→➡])"}, " &R, "},
    {{R"([-=]+>|[⇒⟶，、]|\\(?:to|Rightarrow)\b)"}, ","},
    {{R"(\x{FE0F}?\x{20E3})"}, "."},  // A keycap emoji.
    {{R"((?m)^#### *(-?\d+) *$)"}, "final answer: \\1"},
    {{R"((?m)```(?:[a-z]*[^udlr\W][a-z]*$)?|</?[a-z_]+>|^> |\r)"}, "\n"},
    {{R"(\*\*|__|[$`#]|\b['’](?:s|d|ll|m|re|ve)\b)"}, ""},
    {{R"(\\(?:[,;:!()]|(?:text[a-z]*|math[a-z]*|boxed|q?quad|left|right)\b))"},
     " "},
    // Two or more rows of a board, and the legend of the directions.
    {{R"((?m)(?:^[-+ |[\]]*(?:(?:\d+|[_.xX]+)[ \t,|[\]]+)+(?:\d+|[_.xX]+)[ ,|[\]]*\n(?:[-+|]+\n)?){2,})"},
     "board.\n"},
    {{R"((?:[\d_]+ )+[\d_]+(?: [/|](?: [\d_]+){2,})+)"}, "board"},
    {{R"((?i)(?:\b[UDLR] ?[=:] ?(?:up|down|left|right)\b[,; ]*){4})"
      R"(|\bU[,/] ?D[,/] ?L(?:/|,? and |,? or )R\b|\b(?:use|using|of|are) U, D, L, R\b)"},
     " legend. "},
    {{R"((?i)\b(?:top|bottom|upper|lower)[- ](?:left|right)\b)"}, "corner"},
    // A list item starts with '#' and its number.
    {{R"((?i)\b(?:step|move) *(\d+) *[:.)–—]\s*|\bstep (\d+)(?: - |\n+))"},
     "\n#\\1\\2 "},
    {{R"((?m)^ *(?:(\d+)[.)] |\| *(\d+) *\||[-*•] ))"}, "#\\1\\2 "},
    // Moves and numbers.
    {{R"((?i)\b(up|down|left|right|[udlr]) (?:twice|two (?:times|cells|squares))\b)"},
     "\\1 \\1"},
    {{R"((?i)\b(up|down|left|right|[udlr]) *(?:x *(\d+)|(\d+) times)\b)"},
     "\\1\\2\\3"},
    {{R"((?i)\btile (\d+) (?:moves|slides|goes)\b)"}, "tile \\1"},
    {{R"((?i)(^|[^#\w])(\d+)[ |]+(?:to the |&)?(up|down|left|right)\b)"},
     "\\1\\2&\\3"},
    {{R"(\b(x) +(\d)|(\d) *(@) *)"}, "\\1\\2\\3\\4"},
    {{R"((^|[^@\w])(\d{1,3}),(\d{3})(?:,(\d{3}))?\b|\b(\d+)\.0+\b)"},
     "\\1\\2\\3\\4\\5"},
    {{R"([:=] *\d+(?: *\+ *\d+)+ *= *(\d))"}, "= \\1"},
    {{R"((\d)-(?:move|step)\b)"}, "\\1 moves"},
    {{R"(\bin (\d+ (?:moves|steps|seconds)))"}, "takes \\1"},
    // Phrases that have the class of one word.
    {{R"((?i)\b(?:final|corrected|revised)[ _](?:answer|solution)\b|最终答案)"},
     " finalanswer "},
    {{R"((?im)(?:(?:\bnot|n.t) solvable|\b(?:cannot|can.t) be solved|\bimpossible to solve)"
      R"(|\bno solution(?: exists)?)( *(?:[.,;:!(]|$|because|since)))"},
     " unsolvable \\1"},
    {{R"(n['’]t\b|\bcannot\b)"}, " not"},
    {{R"((?i)\b(?:no|not)(?: \w+){0,5} (?:shorter|shortened|fewer|less|faster|better)\b)"},
     "optimal"},
    {{R"((?i)\bnot(?: \w+)? (?:sure|certain|know|verif\w+)\b|\bgive up\b|\bmoves each\b|\bso on\b)"
      R"(|\bsecond thought|\b(?:scratch|ignore|forget) that\b|\bno[,.!]|~~)"},
     " wrong "},
    {{R"((?i)\b(?:valid|legal|(?:first|next|last) \w+) moves\b|\b(?:first|second) half\b|\.\.\.|…)"},
     " partial "},
    {{R"(\b_\b)"}, "0"},  // A board's blank.
    {{R"((?m)(^|[:=：] *)\(([^()\n]*[,@][^()\n]*)\))"}, "\\1\\2"},
};

constexpr std::pair<char, std::string_view> kVocabulary[] = {
    {'F', "finalanswer"},
    {'A', "answer 答案"},
    {'l', "solution sequence path route way result length total minimum time"},
    {'u', "moves steps seconds second s"},
    {'t', "tile tiles"},
    {'i', "is are"},
    {':', ": = ："},
    {',', ", ; - --"},
    {'.', ". ! 。"},
    {'f',
     "move moving slide go step the blank empty gap space it to in first then "
     "next and finally again once more just"},
    {'c',
     "solve solves solved solving takes take needs need needed requires think "
     "required optimal optimally shortest fewest works goal done play parity "
     "this so therefore thus hence puzzle configuration permutation "
     "inversions"},
    {'x', "not no never neither nor"},
    {'~',
     "? + / < > ~ ≈ ≠ ≤ ≥ or either if when unless whether suppose assume try "
     "tried trying attempt candidate example sample e.g might may could would "
     "possible available allowed options least most than about around should "
     "approximately roughly between far partial start starts begin begins says "
     "said claims claimed suggested proposed followed plus minus twice times "
     "repeat repeated reverse reversed scramble distance bound impossible"},
    {'!',
     "wait wrong incorrect mistake error fail fails failed illegal invalid etc "
     "actually oops sorry correction instead rather but yet however although "
     "though hmm nope maybe perhaps possibly probably likely guess estimate "
     "unsure uncertain unverified unable doubt disregard retract reconsider "
     "redo misses unsolved nowhere remaining continue mistaken rejected"}};

constexpr std::string_view kNumberWords[] = {
    "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"};

// Returns the class of `word`, and normalizes it for the problem's grammar.
char ClassifyWord(std::string& word, CountMoves count_moves) {
  static const absl::NoDestructor kClasses([] {
    absl::flat_hash_map<std::string_view, char> classes;
    for (const auto& [word_class, words] : kVocabulary) {
      for (const std::string_view keyword : absl::StrSplit(words, ' '))
        classes[keyword] = word_class;
    }
    return classes;
  }());
  if (absl::StrContains("\n#()", word[0])) return word[0];
  if (word[0] == '&') return count_moves(word.erase(0, 1)) > 0 ? 'a' : ',';
  const std::string lower = absl::AsciiStrToLower(word);
  if (kClasses->contains(lower)) return kClasses->at(lower);
  if (lower == "unsolvable") {
    word = "-1";
    return 'U';
  }
  if (const auto* name = std::ranges::find(kNumberWords, lower);
      name != std::end(kNumberWords))
    word = std::to_string(name - kNumberWords + 2);
  if (int64_t number = 0;
      absl::ascii_isdigit(word[0]) && absl::SimpleAtoi(word, &number))
    return 'n';
  std::ranges::replace(word, '&', ' ');
  if (std::ranges::none_of(word, absl::ascii_isdigit))
    std::ranges::replace(word, '-', ' ');  // As in D-R-R.
  const size_t move_count = count_moves(word).value_or(0);
  if (move_count > 0) return move_count > 1 ? 'M' : 'm';
  if (word == "-1") return 'n';
  // It may be an unknown move, or a repetition.
  static const LazyRE2 kUnknownMove = {R"([B-HJ-Z]|[-+*/^x]\d+)"};
  return RE2::FullMatch(word, *kUnknownMove) ? '~' : 'w';
}

Tokens Tokenize(std::string_view text, CountMoves count_moves) {
  static const LazyRE2 kToken = {
      R"((#\d*|e\.g|\*\d+|&(?:up|down|left|R)\b|[-[:alnum:]@+/^<>\x{C0}-\x{1FFF}\x{3040}-\x{D7FF}]+(?:&\w+|\.\d+)?|[\n.。!?,;:：=()~≈≠≤≥]))"};
  std::string normalized = std::string(text) + '\n';
  for (const auto& [pattern, replacement] : kRewrites)
    RE2::GlobalReplace(&normalized, *pattern, replacement);

  Tokens tokens = {"\n", {""}};
  const auto append = [&tokens](char word_class, std::string word) {
    const char previous = tokens.classes.back();
    // A colon, or a label that is a heading, introduces the next line.
    if (word_class == '\n' && absl::StrContains(":\n", previous)) return;
    if (word_class == '\n' && absl::StrContains("FAl", previous))
      word_class = ':';
    tokens.classes += word_class;
    tokens.texts.push_back(std::move(word));
  };
  std::vector<std::pair<char, std::string>> deferred_tokens;
  bool is_in_parentheses = false;
  for (std::string_view rest = normalized, match;
       RE2::FindAndConsume(&rest, *kToken, &match);) {
    std::string word(match);
    const char word_class = ClassifyWord(word, count_moves);
    is_in_parentheses =
        word_class == '(' ||
        (is_in_parentheses && word_class != ')' && word_class != '\n');
    if (is_in_parentheses) {
      deferred_tokens.emplace_back(word_class, std::move(word));
    } else if (word_class != ')') {
      if (absl::StrContains(".:\n", word_class)) {
        for (auto& [deferred_class, deferred_word] :
             std::exchange(deferred_tokens, {}))
          append(deferred_class, std::move(deferred_word));
      }
      append(word_class, std::move(word));
      if (match == "?") append('.', "");
    }
  }
  if (!tokens.classes.ends_with('\n')) tokens.classes += '\n';
  tokens.texts.resize(tokens.classes.size());
  return tokens;
}

// How clearly a mention is presented as the answer.
enum Rank { kInSentence, kDelimited, kLabel, kAnswerLabel, kFinalLabel };

constexpr std::string_view kProseClasses = "wc~x!(";  // Never in an answer.

// Moves or a count in the text. The indexes are those of tokens.
struct Mention {
  size_t sentence_begin, begin, end;
  std::string_view classes;
  Rank rank;
  std::string text;
  bool ends_clause = false;
  bool is_standalone = false;  // In its sentence, line or item.
  bool is_count = false, is_hedged = false, is_tentative = false;
};

bool HasAny(std::string_view classes, std::string_view class_set) {
  return classes.find_first_of(class_set) != classes.npos;
}

// Returns a canonical form, for comparing moves in the same notation.
std::string NormalizeMoves(std::string_view moves) {
  return absl::StrReplaceAll(
      absl::AsciiStrToLower(moves),
      {{"up", "u"}, {"down", "d"}, {"left", "l"}, {"right", "r"}, {" ", ""}});
}

// Finds all mentions in one pass. See Tokens for the classes' characters.
class MentionFinder {
 public:
  MentionFinder(const Tokens& tokens, CountMoves count_moves)
      : classes_(tokens.classes),
        texts_(tokens.texts),
        has_tile_moves_(count_moves("1")) {}

  std::vector<Mention> FindMentions() && {
    for (size_t index = 0; index < classes_.size();)
      index = IsAt(index, "MmanU") ? ReadRun(index) : ReadContext(index);
    return std::move(mentions_);
  }

 private:
  struct List {
    std::optional<size_t> mention_index;
    int item_number = -1;
    Rank rank = kDelimited;
    bool is_hedged = false;
  };

  bool IsAt(size_t index, std::string_view class_set) const {
    return index < classes_.size() &&
           absl::StrContains(class_set, classes_[index]);
  }

  size_t ReadContext(size_t index) {
    const char token = classes_[index];
    // An item with no move may be a step that cannot be read.
    if (IsAt(index, "#\n") && open_item_ != nullptr &&
        open_item_->mention_index && !has_cue_)
      mentions_[*open_item_->mention_index].is_hedged = true;
    if (token == '#') StartItem(index);
    if (token == '\n') {
      if (!is_in_item_) lists_[0] = {};
      is_in_item_ = false;
      open_item_ = nullptr;
    }
    if (IsAt(index, ".\n#")) {
      sentence_begin_ = index + 1;
      const std::string_view sentence = classes_.substr(
          sentence_begin_,
          classes_.find_first_of(".\n#", sentence_begin_) - sentence_begin_);
      first_hedge_ = sentence_begin_ +
                     std::min(sentence.find_first_of("~x!"), classes_.size());
      mentions_tiles_ = HasAny(sentence, "t");
      has_cue_ = HasAny(sentence, "c") || !HasAny(sentence, "w");
      label_rank_ = next_rank_ = kInSentence;
    } else if (token == ':') {
      next_rank_ = std::max(label_rank_, kDelimited);
    } else if (token == 'i') {
      next_rank_ = label_rank_ == kLabel ? kDelimited : label_rank_;
    } else if (!IsAt(index, "ft,")) {
      next_rank_ = kInSentence;
      content_end_ = index + 1;
      label_rank_ = std::max(label_rank_, token == 'F'        ? kFinalLabel
                                          : token == 'A'      ? kAnswerLabel
                                          : IsAt(index, "lu") ? kLabel
                                                              : kInSentence);
    }
    if (IsAt(index, ":i")) content_end_ = index + 1;
    return index + 1;
  }

  void StartItem(size_t index) {
    const int number = std::stoi("0" + texts_[index].substr(1, 9));
    List& list = lists_[texts_[index] != "#"];
    // Markdown allows every item to have the same number.
    if (list.item_number < 0 || number < list.item_number)
      list = {.rank = std::max(next_rank_, kDelimited),
              .is_hedged = IsAt(index - 1, ":") && first_hedge_ < index};
    list.item_number = number;
    open_item_ = &list;
    is_in_item_ = true;
  }

  // Reads the moves or numbers that start at `begin`, and returns their end.
  size_t ReadRun(size_t begin) {
    const bool is_numeric = IsAt(begin, "nU");
    const std::string_view class_set = is_numeric ? "n" : "Mma";
    size_t end = begin + 1;
    for (size_t i = end;
         !IsAt(begin, "U") && (IsAt(i, class_set) || IsAt(i, "aft,")); ++i) {
      if (IsAt(i, class_set)) end = i + 1;
    }
    const std::string_view classes = classes_.substr(begin, end - begin);
    Mention run = {sentence_begin_, begin, end, classes, next_rank_};
    const bool has_unit = classes == "n" && IsAt(end, "u");
    run.ends_clause =
        IsAt(classes_.find_first_not_of("ft,", end + has_unit), ".\n#(");
    run.is_standalone = run.ends_clause && content_end_ <= sentence_begin_;
    if (run.is_standalone) run.rank = std::max(run.rank, kDelimited);
    run.text = JoinTokens(run);
    // A reason usually follows "unsolvable", and is often negative.
    run.is_hedged = first_hedge_ <= (classes == "U" ? end : classes_.size()) ||
                    (run.rank == kInSentence && !has_cue_);
    run.is_count = classes == "U" || (classes == "n" && !IsAt(begin - 1, "t") &&
                                      !(open_item_ && run.is_standalone));
    // As in "DRD -1": a number next to moves must be their count.
    const bool is_next_to_moves =
        is_numeric && !is_in_item_ &&
        (run.ends_clause ? !mentions_.empty() && !mentions_.back().is_count &&
                               mentions_.back().end ==
                                   classes_.find_last_not_of(',', begin - 1) + 1
                         : IsAt(end, "M") && IsAt(begin - 1, ":.\n"));
    run.is_count |= is_next_to_moves;
    if (!run.is_count) {
      if (!is_numeric || IsTileSequence(run)) AddMoves(std::move(run));
    } else if (classes == "U" || has_unit || is_next_to_moves) {
      mentions_.push_back(std::move(run));
    } else {
      AddNumber(std::move(run));
    }
    label_rank_ = next_rank_ = kInSentence;
    return content_end_ = end;
  }

  // Arrows between other moves only separate, as does that of "DRR → solved".
  std::string JoinTokens(const Mention& run) const {
    const size_t first = run.classes.find_first_of("MmnU");
    const size_t last = run.classes.find_last_of("MmnU");
    const bool keeps_outer = run.classes.size() > 2 && run.ends_clause &&
                             IsAt(run.begin - 1, ":.\n#");
    std::string text;
    for (size_t i = 0; i < run.classes.size(); ++i) {
      const bool keeps_arrow =
          first == text.npos || (keeps_outer && (i < first || i > last));
      if (IsAt(run.begin + i, keeps_arrow ? "MmnUa" : "MmnU"))
        absl::StrAppend(&text, text.empty() ? "" : " ", texts_[run.begin + i]);
    }
    return text;
  }

  // A run of numbers that includes 0, the blank, is a board.
  bool IsTileSequence(const Mention& run) const {
    if (absl::StrContains(" " + run.text + " ", " 0 ")) return false;
    const bool is_delimited = run.ends_clause && run.rank == kDelimited;
    return run.rank >= (has_tile_moves_ ? kLabel : kAnswerLabel) ||
           (has_tile_moves_ &&
            (run.is_standalone ||
             (mentions_tiles_ && (open_item_ || is_delimited))));
  }

  // A number with no unit is a count only where it is presented as one.
  void AddNumber(Mention run) {
    const bool is_delimited =
        run.rank >= kDelimited &&
        (label_rank_ >= kLabel || run.begin == sentence_begin_);
    // As in "The answer is 3. Recounting, I get 5."
    const bool may_be_correction =
        !mentions_.empty() && mentions_.back().is_count &&
        mentions_.back().text != "-1" && run.ends_clause &&
        IsAt(run.begin - 1, "wci~:");
    run.is_hedged |= !is_delimited || !IsAt(run.end, ".\n#(,");
    run.is_tentative = run.rank == kLabel;
    if (is_delimited || may_be_correction) mentions_.push_back(std::move(run));
  }

  void AddMoves(Mention run) {
    const bool is_one_move = run.classes == "m" || run.classes == "a";
    // As in "the answer is right".
    if (is_one_move && IsAt(run.begin - 1, "i"))
      run.rank = std::min(run.rank, kDelimited);
    // In a sentence with "tile", a direction may be the tile's, not the
    // blank's.
    run.is_tentative =
        (mentions_tiles_ && absl::ascii_isalpha(run.text.front())) ||
        NormalizeMoves(run.text) == "udlr" ||
        (!run.is_standalone && run.rank < kAnswerLabel &&
         (IsAt(run.begin, "n") || is_one_move ||
          (label_rank_ < kLabel && !has_cue_)));
    Mention* const last = mentions_.empty() || mentions_.back().is_count
                              ? nullptr
                              : &mentions_.back();
    const bool follows_last = last && last->end == content_end_ && !is_in_item_;
    if (open_item_ && run.rank < kLabel) {
      if (run.classes != "a" || run.is_standalone) AddItem(std::move(run));
    } else if (follows_last && run.is_standalone && IsAt(run.begin, "ma") &&
               (is_one_move || run.begin > sentence_begin_)) {
      absl::StrAppend(&last->text, " ", run.text);  // "Go down. Then right."
      last->end = run.end;
    } else if (!is_one_move ||
               (run.ends_clause &&
                run.rank >= (is_in_item_ ? kLabel : kDelimited))) {
      mentions_.push_back(std::move(run));
    } else if (last && run.classes == "m" && !is_in_item_) {
      // It may be English, or it may continue the last moves.
      last->is_hedged |= last->end > sentence_begin_ ||
                         (follows_last && run.begin > sentence_begin_);
    }
  }

  void AddItem(Mention item) {
    List& list = *std::exchange(open_item_, nullptr);
    item.is_tentative |= !item.is_standalone || HasAny(item.classes, "M");
    item.is_hedged =
        list.is_hedged || IsAt(item.end, "~") || IsAt(item.begin - 1, "x");
    if (!list.mention_index) {
      list.mention_index = mentions_.size();
      // An item with a remark may not be a step, so a list needs a second item.
      item.rank = item.is_tentative ? kInSentence : list.rank;
      item.is_tentative |= list.item_number > 1;
      return mentions_.push_back(std::move(item));
    }
    Mention& steps = mentions_[*list.mention_index];
    absl::StrAppend(&steps.text, " ", item.text);
    steps.end = item.end;
    steps.rank = list.rank;
    steps.is_hedged |= item.is_hedged;
    steps.is_tentative |= item.is_tentative;
  }

  const std::string_view classes_;
  const std::vector<std::string>& texts_;
  const bool has_tile_moves_;
  std::vector<Mention> mentions_;
  size_t content_end_ = 0;  // After the last token that is not a separator.

  // The current sentence.
  size_t sentence_begin_ = 0;
  size_t first_hedge_ = 0;  // Past the last token if it has none.
  bool mentions_tiles_ = false;
  bool has_cue_ = false;  // Also true if it has no unknown word.
  Rank label_rank_ = kInSentence;
  Rank next_rank_ = kInSentence;  // Of a run that starts at the next token.

  std::array<List, 2> lists_;  // With bullets, and with numbers.
  List* open_item_ = nullptr;  // Set until the current item has its moves.
  bool is_in_item_ = false;
};

// The answer is the first mention of the highest rank, or the last final one.
std::pair<int, size_t> GetPriority(const Mention& mention) {
  if (mention.rank == kFinalLabel) return {kFinalLabel, mention.begin};
  return {mention.is_hedged ? -1 : mention.rank, 0};
}

// Whether `mention` only elaborates on `moves`: a part of them, their tiles, or
// a count in a conditional sentence.
bool IsElaboration(const Mention& mention, std::string_view moves) {
  if (mention.is_count) return mention.rank == kInSentence && mention.is_hedged;
  if (absl::ascii_isdigit(mention.text[0]) > absl::ascii_isdigit(moves[0]))
    return mention.rank == kInSentence || mention.is_tentative;
  return mention.rank == kInSentence && mention.is_hedged &&
         absl::StrContains(NormalizeMoves(moves), NormalizeMoves(mention.text));
}

// Whether `classes` has words in more than one sentence.
bool HasMultipleSentences(std::string_view classes) {
  const size_t end =
      classes.find_first_of(".\n", classes.find_first_of(kProseClasses));
  return classes.find_first_of(kProseClasses, end) != classes.npos;
}

}  // namespace

std::string DescribeConflict(std::string_view first, std::string_view second) {
  return absl::StrCat("the reply gives both ", QuoteText(first), " and ",
                      QuoteText(second));
}

std::string DescribeUnclearAnswer(std::string_view answer) {
  return absl::StrCat("the reply does not clearly give ", QuoteText(answer),
                      " as its answer");
}

ParsedReply ParseProse(std::string_view text, CountMoves count_moves,
                       bool allows_extra_text) {
  const Tokens tokens = Tokenize(text, count_moves);
  const std::string_view classes = tokens.classes;
  const auto mentions = MentionFinder(tokens, count_moves).FindMentions();
  if (mentions.empty() ||
      (!allows_extra_text && HasAny(classes, kProseClasses)))
    return {.error =
                absl::StrCat("no answer can be read in ", QuoteText(text))};

  const Mention& answer = *std::ranges::max_element(mentions, {}, GetPriority);
  const bool is_in_sentence = answer.rank == kInSentence;
  ParsedReply parsed = {
      .is_tentative = answer.is_tentative ||
                      (answer.rank < kLabel && HasMultipleSentences(classes))};
  auto& [number, moves, is_tentative, error] = parsed;
  bool is_hedged = answer.is_hedged;
  for (const Mention& other : mentions) {
    // Of the earlier mentions, only moves that a count refers to matter.
    if (other.end <= answer.sentence_begin && !is_in_sentence &&
        (!answer.is_count || other.is_count ||
         GetPriority(other).first < kDelimited))
      continue;
    if (moves && !is_in_sentence && IsElaboration(other, *moves)) {
      is_tentative = true;
      continue;
    }
    if (other.is_count) {
      if (number && number != std::stoll(other.text))
        return {.error = DescribeConflict(absl::StrCat(*number), other.text)};
      number = std::stoll(other.text);
      continue;
    }
    if (moves && NormalizeMoves(*moves) != NormalizeMoves(other.text))
      return {.error = DescribeConflict(*moves, other.text)};
    moves = other.text;
    is_hedged |= other.is_hedged;
    is_tentative |= answer.is_count;
  }

  const std::string_view suffix = classes.substr(answer.end);
  const bool is_truncated =
      answer.rank < kFinalLabel && suffix.size() > 2 &&
      !suffix.ends_with("\nw:w\n") &&
      HasAny(suffix.substr(0, suffix.size() - 1), ".\n") &&
      HasAny(suffix.substr(suffix.size() - 2), "wcfilt,:#~x");
  if (is_hedged || is_truncated || (moves && !count_moves(*moves)) ||
      HasAny(classes.substr(answer.sentence_begin), "!") ||
      absl::StrContains(suffix, "F:") ||
      (answer.classes != "U" && HasAny(suffix, is_in_sentence ? "~x" : "x")))
    error = moves && number && count_moves(*moves) != number
                ? DescribeConflict(*moves, absl::StrCat(*number))
                : DescribeUnclearAnswer(answer.text);
  return parsed;
}

}  // namespace solvemill
