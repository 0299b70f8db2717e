#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tools/cli/arguments.h"

namespace heddle {

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;

struct Option {
  // "--queue", "-n,--count", or "APP" for a positional one. Arguments knows it by its last name.
  std::string name;
  std::string value;  // As help shows it: "LIST". Empty for a flag, or a positional argument.
  std::string help;
  bool required = false;
  bool repeats = false;

  bool is_positional() const { return !name.starts_with('-'); }
  std::vector<std::string> names() const;
};

struct Subcommand {
  std::string name;  // "check", or "fault add" within a group.
  std::string summary;
  std::string group_summary;  // The summary of its whole group. Only one member need set it.
  std::vector<Option> options;
  bool prints_data = false;    // Takes --json.
  bool takes_command = false;  // Needs "-- COMMAND...".
  // Returns the exit status. UsageError gives 2, and any other exception 1, with its message.
  std::function<int(const Arguments&)> run;
};

// The options that the subcommand declares, and --json if it prints data.
std::vector<Option> own_options(const Subcommand& subcommand);
// The options that every subcommand takes.
std::vector<Option> shared_options();

// Adds a subcommand to the program, from the file in tools/commands/ that defines it:
//   const Registration kCheck({.name = "check", .summary = "...", .run = check});
// One without a summary is left out of the help, the man page and completion.
struct Registration {
  explicit Registration(Subcommand subcommand);
};

// In order of name.
const std::vector<Subcommand>& registered_subcommands();

}  // namespace heddle
