#include "cli/command.h"

#include <getopt.h>

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <map>
#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "batch/core/errors.h"
#include "batch/core/version.h"

namespace solvemill {
namespace {

constexpr size_t kDescriptionWidth = 80;

// The two columns of a section's rows.
constexpr size_t kNameWidth = 30;
constexpr size_t kHelpWidth = 65;

// Breaks `text` into lines of at most `width`, with `line_break` between them.
std::string WrapText(std::string_view text, size_t width,
                     std::string_view line_break) {
  std::vector<std::string> lines;
  for (const std::string_view word : absl::StrSplit(text, ' ')) {
    if (lines.empty() || lines.back().size() + 1 + word.size() > width) {
      lines.emplace_back(word);
    } else {
      absl::StrAppend(&lines.back(), " ", word);
    }
  }
  return absl::StrJoin(lines, line_break);
}

// A name that fills its column gets a line of its own.
std::string FormatHelpRow(std::string_view name, std::string_view help) {
  const std::string line_break = "\n" + std::string(kNameWidth, ' ');
  const std::string name_cell = absl::StrCat("  ", name);
  return absl::StrCat(name_cell,
                      name_cell.size() < kNameWidth
                          ? std::string(kNameWidth - name_cell.size(), ' ')
                          : line_break,
                      WrapText(help, kHelpWidth, line_break), "\n");
}

std::string FormatParameterRow(const Parameter& parameter) {
  const Option& option = parameter.option;
  std::string name = parameter.GetDisplayName();
  if (!parameter.is_argument) {
    const std::string prefix =
        parameter.short_name == 0 ? ""
                                  : std::string{'-', parameter.short_name, ','};
    name = absl::StrFormat("%-8s%s", prefix, name);
  }
  if (!option.label.value_name.empty()) name += " " + option.label.value_name;
  if (parameter.is_argument && option.is_repeatable) name += " ...";
  if (parameter.required) name += " REQUIRED";

  std::string help = option.label.help;
  if (option.type != Option::Type::kFlag && !option.choices.empty())
    absl::StrAppend(&help, ": ", absl::StrJoin(option.choices, ", "));
  return FormatHelpRow(name, help);
}

std::string FormatSection(std::string_view title, std::string_view rows) {
  return rows.empty() ? "" : absl::StrCat("\n", title, ":\n", rows);
}

std::string FormatUsage(const Command& command, std::string_view full_name) {
  std::string usage = absl::StrCat(full_name, " [OPTIONS]");
  for (const Parameter& parameter : command.parameters()) {
    if (!parameter.is_argument) continue;
    const std::string name = parameter.GetDisplayName() +
                             (parameter.option.is_repeatable ? "..." : "");
    usage += parameter.required ? " " + name : " [" + name + "]";
  }
  if (!command.subcommands().empty()) usage += " [SUBCOMMAND]";
  return usage;
}

// `full_name` is the command as typed, such as "solvemill tables build".
std::string FormatHelp(const Command& command, std::string_view full_name) {
  std::string arguments;
  std::string options;
  for (const Parameter& parameter : command.parameters())
    (parameter.is_argument ? arguments : options) +=
        FormatParameterRow(parameter);
  std::string subcommands;
  for (const Command& subcommand : command.subcommands())
    subcommands += FormatHelpRow(subcommand.name(), subcommand.description());
  const std::string example = absl::StrCat(
      "  ", absl::StrReplaceAll(command.example(), {{"\n", "\n  "}}), "\n");

  return absl::StrCat(WrapText(command.description(), kDescriptionWidth, "\n"),
                      "\n\n\n", FormatUsage(command, full_name), "\n\n",
                      FormatSection("POSITIONALS", arguments),
                      FormatSection("OPTIONS", options),
                      FormatSection("SUBCOMMANDS", subcommands),
                      FormatSection("Example", example));
}

// "-" and tokens that start like a negative number, such as "-1.txt" or "-.5",
// are arguments.
bool IsOptionToken(std::string_view token) {
  if (!absl::ConsumePrefix(&token, "-") || token.empty()) return false;
  absl::ConsumePrefix(&token, ".");
  return token.empty() || !absl::ascii_isdigit(token.front());
}

// Stores the `values` that the command line gives for `parameter`.
absl::Status SetParameter(const Parameter& parameter,
                          std::span<const std::string_view> values) {
  const Option& option = parameter.option;
  if (values.empty() && parameter.required)
    return absl::InvalidArgumentError("it is required");
  const bool is_flag = option.type == Option::Type::kFlag;
  // For a repeated flag or --report, the last value counts.
  if (values.size() > 1 && !option.is_repeatable && !is_flag &&
      option.label.name != "report")
    return absl::InvalidArgumentError("it may be given only once");
  for (std::string_view value : values) {
    if (is_flag) {
      bool is_on = false;
      if (!absl::SimpleAtob(value, &is_on))
        return absl::InvalidArgumentError("its value can only be yes or no");
      value = is_on ? "on" : "off";
    }
    RETURN_IF_ERROR(option.set(value));
  }
  return absl::OkStatus();
}

// A command's options, in the form that getopt_long() takes.
struct GetoptTables {
  explicit GetoptTables(const Command& command) {
    for (const Parameter& parameter : command.parameters()) {
      if (parameter.is_argument) continue;
      const bool is_flag = parameter.option.type == Option::Type::kFlag;
      // Long options get consecutive codes above those of all characters.
      const int code = kFirstLongCode + long_options.size();
      long_options.push_back(
          {.name = parameter.option.label.name.c_str(),
           .has_arg = is_flag ? optional_argument : required_argument,
           .val = code});
      parameters_by_code[code] = &parameter;
      if (parameter.short_name == 0) continue;
      short_options += parameter.short_name;
      if (!is_flag) short_options += ':';
      parameters_by_code[parameter.short_name] = &parameter;
    }
    long_options.emplace_back();
  }

  static constexpr int kFirstLongCode = 256;

  // "+" disables reordering of the tokens. ":" disables messages, and makes ':'
  // the code for a missing value.
  std::string short_options = "+:";
  std::vector<option> long_options;
  std::map<int, const Parameter*> parameters_by_code;
};

// Parsing and setting continue after an error, so that --help and --report work
// on an otherwise invalid command line.
class Parser {
 public:
  Parser(const Command& program, int argc, char** argv)
      : tokens_(argv, argc), commands_{&program}, full_name_(program.name()) {}

  // Sets the options and arguments, and returns the first error.
  absl::Status Parse() {
    assert(optind == 1);
    while (optind < std::ssize(tokens_)) ReadToken();
    const auto record_status = [this](const Parameter& parameter,
                                      const absl::Status& status) {
      if (!status.ok())
        RecordError(parameter.GetDisplayName(), status.message());
    };
    for (const Command* command : commands_) {
      for (const Parameter& parameter : command->parameters())
        record_status(parameter, SetParameter(parameter, values_[&parameter]));
    }
    for (const Parameter& parameter : command().parameters()) {
      if (parameter.option.finish)
        record_status(parameter, parameter.option.finish());
    }
    return error_;
  }

  // The last subcommand that was named, or else the program.
  const Command& command() const { return *commands_.back(); }

  // The full name of command(), such as "solvemill tables build".
  const std::string& full_name() const { return full_name_; }

  bool help_requested() const { return help_requested_; }

 private:
  // `optind` is getopt_long()'s index of the next token.
  void ReadToken() {
    const std::string_view token = tokens_[optind];
    if (!options_ended_ && token == "--") {
      options_ended_ = true;
    } else if (!options_ended_ && IsOptionToken(token)) {
      return ReadOption(token);
    } else if (command().subcommands().empty()) {
      ReadArgument(token);
    } else {
      ReadSubcommand(token);
    }
    ++optind;
  }

  // Reads one option and its value. `token` may hold several, as "-qo" does.
  void ReadOption(std::string_view token) {
    GetoptTables tables(command());
    const int code = getopt_long(tokens_.size(), tokens_.data(),
                                 tables.short_options.c_str(),
                                 tables.long_options.data(), nullptr);
    if (code == ':') return RecordError(token, "it needs a value");
    const Parameter* const parameter = tables.parameters_by_code[code];
    // getopt_long() accepts abbreviations, which a new option could make
    // ambiguous.
    if (parameter == nullptr ||
        (token.starts_with("--") &&
         token.substr(0, token.find('=')) != parameter->GetDisplayName()))
      return RecordError(token, "there is no such option");
    if (parameter->option.label.name == "help") {
      help_requested_ = true;
    } else {
      values_[parameter].push_back(optarg != nullptr ? optarg : "true");
    }
  }

  void ReadArgument(std::string_view token) {
    for (const Parameter& parameter : command().parameters()) {
      if (parameter.is_argument &&
          (parameter.option.is_repeatable || values_[&parameter].empty()))
        return values_[&parameter].push_back(token);
    }
    RecordError(token, "there are too many arguments");
  }

  void ReadSubcommand(std::string_view name) {
    const auto& subcommands = command().subcommands();
    const auto subcommand =
        std::ranges::find(subcommands, name, &Command::name);
    if (subcommand == subcommands.end())
      return RecordError(name, "there is no such command");
    commands_.push_back(&*subcommand);
    absl::StrAppend(&full_name_, " ", name);
    options_ended_ = false;
  }

  void RecordError(std::string_view subject, std::string_view reason) {
    error_.Update(
        absl::InvalidArgumentError(absl::StrCat(subject, ": ", reason)));
  }

  const std::span<char* const> tokens_;
  std::vector<const Command*> commands_;  // From the program down.
  std::string full_name_;
  std::map<const Parameter*, std::vector<std::string_view>> values_;
  bool options_ended_ = false;  // By "--".
  bool help_requested_ = false;
  absl::Status error_;
};

ExitCode PrintText(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
  return ExitCode::kSuccess;
}

}  // namespace

Command::Command(std::string name, std::string description, std::string example)
    : name_(std::move(name)),
      description_(std::move(description)),
      example_(std::move(example)) {
  // It has no setter: the parser recognizes it by name.
  Add({.label = {.name = "help", .help = "Print this help message and exit"},
       .type = Option::Type::kFlag},
      'h');
}

Command& Command::AddSubcommand(std::string name, std::string description,
                                std::string example) {
  return subcommands_.emplace_back(std::move(name), std::move(description),
                                   std::move(example));
}

void Command::Add(Option option, char short_name) {
  parameters_.push_back({std::move(option), short_name});
}

void Command::Add(Options options) {
  for (Option& option : options) Add(std::move(option));
}

void Command::AddArgument(std::string name, std::string help,
                          std::string& target) {
  parameters_.push_back(
      {.option = MakePathOption(
           {.name = std::move(name), .help = std::move(help)}, target),
       .is_argument = true});
}

void Command::AddArguments(std::string name, std::string help,
                           std::vector<std::string>& target) {
  auto append_value = [&target,
                       has_default = true](std::string_view text) mutable {
    if (text.empty()) return absl::InvalidArgumentError("it is empty");
    if (std::exchange(has_default, false)) target.clear();
    target.emplace_back(text);
    return absl::OkStatus();
  };
  parameters_.push_back(
      {.option = {.label = {.name = std::move(name), .help = std::move(help)},
                  .set = append_value,
                  .is_repeatable = true},
       .is_argument = true});
}

absl::StatusOr<ExitCode> RunCommandLine(Command program, int argc,
                                        char** argv) {
  bool version_requested = false;
  program.Add(MakeFlagOption("version",
                             "Display program version information and exit",
                             version_requested));

  Parser parser(program, argc, argv);
  const absl::Status status = parser.Parse();
  const Command& command = parser.command();
  if (parser.help_requested())
    return PrintText(FormatHelp(command, parser.full_name()));
  if (version_requested)
    return PrintText(absl::StrCat(program.name(), " ", kVersion, "\n"));
  if (!status.ok() || !command.action()) {
    return MakeUsageError(
        absl::StrCat(status.ok() ? "a command is required" : status.message(),
                     "; see `", parser.full_name(), " --help`"));
  }

  absl::StatusOr<ExitCode> code;
  RETURN_IF_ERROR(
      CatchExceptions([&] { return (code = command.action()()).status(); }));
  return code;
}

}  // namespace solvemill
