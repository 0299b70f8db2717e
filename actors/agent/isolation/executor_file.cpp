#include "actors/agent/isolation/executor_file.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <kj/io.h>

#include <cstring>

#include "actors/agent/supervisor/small_files.h"
#include "policies/config/files/nearest_name.h"
#include "policies/config/keys/agent_keys.h"
#include "policies/config/keys/image_keys.h"
#include "policies/model/input_error.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

// False if the value is wrong.
bool take_account_setting(const std::string& key, std::string_view value,
                          AccountSettings& settings) {
  if (key == keys::kBannedUsers.name) settings.banned = split_list(value);
  if (key == keys::kAllowedSystemUsers.name) settings.allowed_system = split_list(value);
  if (key != keys::kMinimumUid.name) return true;
  settings.least_uid = parse_integer(value).value_or(-1);
  return keys::kMinimumUid.range.contains(static_cast<double>(settings.least_uid));
}

// Hadoop's template has keys with no value, which set nothing.
bool take_setting(const std::string& section, const std::string& key, std::string_view value,
                  AccountSettings& accounts, Properties& docker) {
  if (value.empty()) return true;
  if (section == "[docker]") docker.set(key, value);
  // Hadoop once took a number here.
  if (section == "[docker]" && key == keys::kImagesEnabled.name)
    docker.set(key, value == "1" || lower_case(value) == "true" ? "true" : "false");
  return take_account_setting(key, value, accounts);
}

}  // namespace

std::vector<std::string> read_executor_file(const std::filesystem::path& configuration_folder,
                                            AccountSettings& settings, Properties& docker) {
  const std::filesystem::path path = configuration_folder / kExecutorFile;
  const kj::AutoCloseFd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (file.get() < 0 && errno == ENOENT) return {};
  if (file.get() < 0) {
    throw InputError(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
  }
  const std::string text = read_to_end(file.get());
  if (text.find('\0') != std::string::npos) {
    throw InputError(fmt::format("{} holds a NUL byte; save it as UTF-8", path.string()));
  }
  const std::vector<std::string> lines = absl::StrSplit(
      absl::StrReplaceAll(text, {{"\xEF\xBB\xBF", ""}, {"\r\n", "\n"}, {"\r", "\n"}}), '\n');
  std::vector<std::string> warnings;
  std::string section;
  for (size_t index = 0; index < lines.size(); ++index) {
    const std::string line(trimmed(lines[index].substr(0, lines[index].find('#'))));
    if (line.starts_with('[')) section = lower_case(line);
    if (line.empty() || line.starts_with('[')) continue;
    const size_t equals = line.find('=');
    const std::string key = lower_case(trimmed(line.substr(0, equals)));
    const auto meant =
        nearest_name(key, {keys::kBannedUsers, keys::kAllowedSystemUsers, keys::kMinimumUid});
    if (meant && *meant != key) {
      warnings.push_back(fmt::format("{}:{}: {} is unknown, and has no effect; did you mean {}?",
                                     kExecutorFile, index + 1, in_quotes(key), *meant));
    }
    if (equals == std::string::npos ||
        !take_setting(section, key, trimmed(std::string_view(line).substr(equals + 1)), settings,
                      docker)) {
      throw InputError(fmt::format("{}:{}: {} must be KEY=VALUE, with a number for {}",
                                   kExecutorFile, index + 1, in_quotes(line), keys::kMinimumUid));
    }
  }
  return warnings;
}

}  // namespace heddle
