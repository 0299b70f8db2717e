#include "tools/cli/arguments.h"

#include <fmt/core.h>

#include <charconv>
#include <cstdlib>

#include "policies/config/configuration.h"

namespace heddle {
namespace {

constexpr int64_t kMaxSeconds = 1'000'000'000;

template <class Number>
std::optional<Number> parse_whole_text(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

std::filesystem::path existing_folder(const std::string& path, std::string_view origin) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(path, ignored)) {
    throw InputError(fmt::format(
        "{} names '{}', which is not a folder; point it at a Hadoop configuration folder", origin,
        path));
  }
  return path;
}

// Found from the program's own place, so that an installed tree works under any prefix.
std::filesystem::path installed_configuration() {
  std::error_code ignored;
  const auto program = std::filesystem::read_symlink("/proc/self/exe", ignored);
  const auto beside = program.parent_path().parent_path() / "etc/heddle";
  return beside.is_absolute() && std::filesystem::is_directory(beside, ignored) ? beside
                                                                                : "/etc/heddle";
}

}  // namespace

Arguments::Arguments(Values values, std::vector<std::string> command)
    : values_(std::move(values)), command_(std::move(command)) {}

const std::vector<std::string>& Arguments::list(std::string_view name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) throw std::logic_error(fmt::format("{} was not declared", name));
  return found->second;
}

std::optional<std::string> Arguments::text(std::string_view name) const {
  const auto& values = list(name);
  if (values.empty()) return std::nullopt;
  return values.back();
}

std::optional<int64_t> Arguments::integer(std::string_view name, int64_t least,
                                          int64_t most) const {
  const auto typed = text(name);
  if (!typed) return std::nullopt;
  const auto number = parse_whole_text<int64_t>(*typed);
  if (!number || *number < least || *number > most) {
    throw UsageError(
        fmt::format("{} takes a whole number from {} to {}, not '{}'", name, least, most, *typed));
  }
  return number;
}

std::optional<Duration> Arguments::seconds(std::string_view name) const {
  const auto typed = text(name);
  if (!typed) return std::nullopt;
  const auto number = parse_whole_text<double>(*typed);
  if (!number || !(*number > 0 && *number <= kMaxSeconds)) {
    throw UsageError(fmt::format("{} takes a number of seconds above 0 and up to {}, not '{}'",
                                 name, kMaxSeconds, *typed));
  }
  return std::chrono::ceil<Duration>(std::chrono::duration<double>(*number));
}

ConfigurationSource Arguments::configuration_source() const {
  ConfigurationSource source{.folder = installed_configuration()};
  const char* const from_environment = std::getenv("HADOOP_CONF_DIR");
  if (const auto folder = text("--conf")) {
    source.folder = existing_folder(*folder, "--conf");
  } else if (from_environment != nullptr && *from_environment != '\0') {
    source.folder = existing_folder(from_environment, "HADOOP_CONF_DIR");
  }
  for (const std::string& setting : list("--set")) {
    const size_t equals = setting.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw UsageError(fmt::format("--set takes KEY=VALUE, not '{}'", setting));
    }
    source.overrides.emplace_back(setting.substr(0, equals), setting.substr(equals + 1));
  }
  return source;
}

}  // namespace heddle
