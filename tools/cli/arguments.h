#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policies/model/input_error.h"
#include "policies/model/time.h"

namespace heddle {

struct ConfigurationSource;

// The command line itself is wrong.
class UsageError : public InputError {
 public:
  using InputError::InputError;
};

// What was typed, by option name: "--queue", "APP". A malformed value throws UsageError.
class Arguments {
 public:
  using Values = std::map<std::string, std::vector<std::string>, std::less<>>;

  // `values` has an entry for each option that the subcommand declares.
  Arguments(Values values, std::vector<std::string> command);

  bool flag(std::string_view name) const { return !list(name).empty(); }
  std::optional<std::string> text(std::string_view name) const;
  const std::vector<std::string>& list(std::string_view name) const;
  std::optional<int64_t> integer(std::string_view name, int64_t least, int64_t most) const;
  // Above 0; it may have decimals.
  std::optional<Duration> seconds(std::string_view name) const;

  bool json() const { return flag("--json"); }
  // What follows "--", untouched.
  const std::vector<std::string>& command() const { return command_; }
  // From --conf, else $HADOOP_CONF_DIR, else the installed one; with --set's overrides. Throws
  // InputError if one of the first two names no folder.
  ConfigurationSource configuration_source() const;

 private:
  Values values_;
  std::vector<std::string> command_;
};

}  // namespace heddle
