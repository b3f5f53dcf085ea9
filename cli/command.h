// The command line as a tree of commands, each with its options and its action.

#pragma once

#include <cassert>
#include <functional>
#include <list>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "batch/core/option.h"

namespace solvemill {

// 1 is left to `bazel run`, for a build that fails.
enum class ExitCode {
  kSuccess = 0,
  kUsageError = 2,
  kFailed = 3,
  kPartialFailure = 4
};

// A named option or a positional argument of a command.
struct Parameter {
  // Returns the name for messages, such as "--output" or "INPUT".
  std::string GetDisplayName() const {
    return (is_argument ? "" : "--") + option.label.name;
  }

  Option option;
  char short_name = 0;  // An option's short name, if it has one.
  bool is_argument = false;
  bool required = false;
};

// The variables that a command's options set must live as long as its action,
// which can own them through a shared_ptr.
class Command {
 public:
  using Action = std::function<absl::StatusOr<ExitCode>()>;

  // Adds the option --help.
  Command(std::string name, std::string description, std::string example);

  Command& AddSubcommand(std::string name, std::string description,
                         std::string example);

  void SetAction(Action action) { action_ = std::move(action); }

  void Add(Option option, char short_name = 0);
  void Add(Options options);

  void AddArgument(std::string name, std::string help, std::string& target);

  // Takes all remaining arguments. If there are none, `target` is unchanged.
  void AddArguments(std::string name, std::string help,
                    std::vector<std::string>& target);

  void MarkLastRequired() {
    assert(parameters_.size() > 1);
    parameters_.back().required = true;
  }

  const std::string& name() const { return name_; }
  const std::string& description() const { return description_; }
  const std::string& example() const { return example_; }
  const std::vector<Parameter>& parameters() const { return parameters_; }
  const std::list<Command>& subcommands() const { return subcommands_; }
  const Action& action() const { return action_; }  // May be empty.

 private:
  std::string name_;
  std::string description_;
  std::string example_;
  std::vector<Parameter> parameters_;
  std::list<Command> subcommands_;
  Action action_;
};

// Parses `argv` and runs the action of the subcommand that it names, or prints
// the help or the version. Call it only once, since getopt_long() has global
// state.
absl::StatusOr<ExitCode> RunCommandLine(Command program, int argc, char** argv);

}  // namespace solvemill
