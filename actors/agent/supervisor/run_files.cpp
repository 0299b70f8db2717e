#include "actors/agent/supervisor/run_files.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <cstring>

#include "actors/runtime/crc32.h"

namespace heddle {
namespace {

constexpr size_t kFixedSpecFields = 8;
// The account is put before the count of arguments, in the same field: "as UID GID GROUP...
// :COUNT". An older supervisor that knows no accounts then finds no count and fails, rather than
// run the program as root.
constexpr std::string_view kAccountMark = "as ";

// An older supervisor takes the input for variables, which must then be harmless.
constexpr std::string_view kInputMark = "HEDDLE_INPUT=";

std::string encode_account(const UserIds& ids) {
  std::string text(kAccountMark);
  text += std::to_string(ids.user) + ' ' + std::to_string(ids.group) + ' ';
  for (const gid_t group : ids.groups) text += std::to_string(group) + ' ';
  return text + ':';
}

// Leaves only the count in `field`, or nothing if the account is malformed.
std::optional<UserIds> take_account(std::string& field) {
  if (!field.starts_with(kAccountMark)) return std::nullopt;
  std::vector<gid_t> numbers;
  const char* next = field.c_str() + kAccountMark.size();
  for (char* end = nullptr; *next >= '0' && *next <= '9'; next = *end == ' ' ? end + 1 : end) {
    numbers.push_back(static_cast<gid_t>(std::strtoul(next, &end, 10)));
  }
  const bool whole = *next == ':' && numbers.size() >= 2;
  field = whole ? std::string(next + 1) : "";
  if (!whole) return std::nullopt;
  return UserIds{numbers[0], numbers[1], {numbers.begin() + 2, numbers.end()}};
}

constexpr size_t kUncheckedStatusBytes = 512;
static_assert(offsetof(RunStatus, lost_log_bytes) == kUncheckedStatusBytes);
static_assert(std::has_unique_object_representations_v<RunStatus>, "padding has no fixed value");

uint32_t checksum_of(const RunStatus& status) {
  return crc32_of({reinterpret_cast<const char*>(&status), offsetof(RunStatus, checksum)});
}

RunStatus status_in(std::string_view bytes) {
  RunStatus status;
  std::memcpy(&status, bytes.data(), std::min(bytes.size(), sizeof status));
  return status;
}

}  // namespace

uint32_t run_tag(std::string_view name) {
  return std::max(crc32_of(name.substr(0, name.find(' '))), 1U);
}

std::string encode(RunStatus status) {
  status.checksum = checksum_of(status);
  const std::string copy(reinterpret_cast<const char*>(&status), sizeof status);
  return copy + copy;
}

DecodedStatus decode_run_status(std::string_view bytes) {
  if (bytes.empty()) return {};
  if (bytes.size() == kUncheckedStatusBytes) {
    const RunStatus status = status_in(bytes);
    if (status.supervisor > 0 && status.end >= RunStatus::End::none &&
        status.end < RunStatus::End::unreadable && status.failure.back() == '\0') {
      return {status};
    }
  }
  for (size_t at = 0; at <= sizeof(RunStatus) && at + sizeof(RunStatus) <= bytes.size();
       at += sizeof(RunStatus)) {
    const RunStatus status = status_in(bytes.substr(at));
    if (status.checksum == checksum_of(status)) return {status, !bytes.starts_with(encode(status))};
  }
  return {{.end = RunStatus::End::unreadable}, true};
}

void set_variable(RunSpec& spec, std::string variable) {
  const std::string name = variable.substr(0, variable.find('=') + 1);
  std::erase_if(spec.environment, [&](const std::string& old) { return old.starts_with(name); });
  spec.environment.push_back(std::move(variable));
}

std::string encode(const RunSpec& spec) {
  std::string bytes;
  const auto add = [&](const std::string& field) { bytes.append(field.c_str(), field.size() + 1); };
  add(spec.log_folder);
  add(std::to_string(spec.log_limit_bytes));
  add(std::to_string(spec.kill_delay_ms));
  add(spec.folder);
  add(spec.cgroup);
  add(spec.first_oom_victim ? "1" : "0");
  // Several values share this field. An upgrade replaces the supervisor's binary under a running
  // agent, so the number of fields must never change.
  std::string shared = (spec.writes_own_logs ? "1 " : "0 ") + std::to_string(spec.follower);
  const RetryPolicy& retries = spec.retries;
  for (const int64_t each :
       {std::ssize(spec.input), retries.most, retries.interval_ms, retries.window_ms})
    shared += ' ' + std::to_string(each);
  for (const int64_t each : retries.statuses) shared += ' ' + std::to_string(each);
  add(shared);
  add((spec.account ? encode_account(*spec.account) : "") + std::to_string(spec.arguments.size()));
  for (const std::string& argument : spec.arguments) add(argument);
  for (const std::string& variable : spec.environment) add(variable);
  for (const std::string& line : spec.input) add(std::string(kInputMark) + line);
  return bytes;
}

std::optional<RunSpec> decode_run_spec(std::string_view bytes) {
  std::vector<std::string> fields;
  for (size_t end = bytes.find('\0'); end != std::string_view::npos; end = bytes.find('\0')) {
    fields.emplace_back(bytes.substr(0, end));
    bytes.remove_prefix(end + 1);
  }
  if (fields.size() < kFixedSpecFields) return std::nullopt;
  const auto number = [&](size_t field) { return std::strtol(fields[field].c_str(), nullptr, 10); };
  std::optional<UserIds> account = take_account(fields[7]);
  const auto arguments = fields.begin() + kFixedSpecFields;
  const int64_t argument_count = number(7);
  if (argument_count < 1 || argument_count > fields.end() - arguments) return std::nullopt;
  char* shared = fields[6].data() + (fields[6].empty() ? 0 : 1);
  const auto next = [&] { return std::strtol(shared, &shared, 10); };
  const uint64_t follower = std::strtoull(shared, &shared, 10);
  const int64_t input_lines = next();
  if (input_lines < 0 || input_lines > fields.end() - arguments - argument_count)
    return std::nullopt;
  const auto input = fields.end() - input_lines;
  std::for_each(input, fields.end(), [](std::string& line) { line.erase(0, kInputMark.size()); });
  RetryPolicy retries{next(), next(), next()};
  while (const int64_t status = next()) retries.statuses.push_back(status);
  return RunSpec{.log_folder = fields[0],
                 .log_limit_bytes = number(1),
                 .kill_delay_ms = number(2),
                 .folder = fields[3],
                 .cgroup = fields[4],
                 .first_oom_victim = number(5) != 0,
                 .writes_own_logs = number(6) != 0,
                 .follower = follower,
                 .arguments = {arguments, arguments + argument_count},
                 .environment = {arguments + argument_count, input},
                 .account = std::move(account),
                 .input = {input, fields.end()},
                 .retries = std::move(retries)};
}

}  // namespace heddle
