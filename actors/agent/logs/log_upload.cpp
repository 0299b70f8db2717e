#include "actors/agent/logs/log_upload.h"

#include <fmt/core.h>

#include <algorithm>

#include "actors/agent/logs/log_folder.h"
#include "actors/agent/logs/log_reader.h"
#include "actors/runtime/crc32.h"
#include "actors/runtime/wire_values.h"
#include "messages/hadoop/aggregated_names.h"
#include "messages/hadoop/launch.pb.h"
#include "policies/model/container_name.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr size_t kUploadBlockBytes = size_t{256} << 10;
constexpr uint64_t kCheckedBytes = 1024;
constexpr size_t kLongestAggregatedName = 255;

hadoop::pb::LogAggregation wishes_of(const LoggedApplication& application) {
  hadoop::pb::LogAggregation wishes;
  wishes.ParseFromString(application.aggregation);
  return wishes;
}

uint32_t checksum_before(const LogFolder& folder, const std::string& name, uint64_t end) {
  const uint64_t bytes = std::min(end, kCheckedBytes);
  return crc32_of(folder.read(name, end - bytes, bytes).value_or(LogFolder::Piece()).data);
}

// The bridge spools each log under this name, so it must be valid text and fit a file system.
std::string name_in_upload(const std::string& path) {
  std::string name = hadoop::aggregated_name(path);
  if (name.size() <= kLongestAggregatedName && as_utf8_text(name) == name) return name;
  return fmt::format("{:08x}-{}", crc32_of(name),
                     as_utf8_text(name.substr(0, kLongestAggregatedName / 4)));
}

// Unlike the readers of logs, this must not take a folder that it cannot read for an empty one, as
// the local copy goes afterwards.
std::set<std::string> containers_to_upload(const NodeFolders& folders, ApplicationId application) {
  std::set<std::string> names;
  for (const auto& root : folders.log_roots()) {
    if (!std::filesystem::exists(root / to_string(application))) continue;
    for (const auto& entry : std::filesystem::directory_iterator(root / to_string(application))) {
      if (!std::filesystem::is_empty(entry)) names.insert(entry.path().filename());
    }
  }
  return names;
}

class Uploader {
 public:
  Uploader(const LogUpload& upload, const NodeFolders& folders, BridgeCall& call)
      : upload_(upload), folders_(folders), call_(call) {}

  LoggedApplication::RolledParts run() {
    for (const std::string& container : containers_to_upload(folders_, upload_.id)) {
      if (const auto named = parse_container_name(upload_.id, container))
        offer(container, named->id);
    }
    call_.write({"end"});
    while (call_.read()) continue;
    return std::move(safe_);
  }

 private:
  struct Unsent {
    std::string path;
    uint64_t start = 0;
    uint64_t end = 0;
  };

  void offer(const std::string& container, ContainerId id) {
    const LogFolder folder = open_container_logs(folders_, upload_.id, container);
    if (!folder.exists())
      throw std::runtime_error(fmt::format("the logs of {} cannot be read", container));
    const std::map<std::string, Unsent> unsent = unsent_in(folder, container);
    if (unsent.empty()) return;
    const auto found = upload_.application.outcomes.find(id);
    // A task has no master to speak for it, so every policy must take it.
    const auto outcome = found != upload_.application.outcomes.end() ? found->second
                         : upload_.application.has_master            ? LoggedApplication::Outcome()
                                                          : LoggedApplication::Outcome{true, 1};
    const bool has_ended = !upload_.running.contains(id);
    const bool has_rolled_pattern = !wishes_.rolled_include().empty();
    BridgeRow row{"container",
                  container,
                  outcome.master ? "1" : "0",
                  std::to_string(outcome.exit_status),
                  has_ended ? "1" : "0",
                  has_rolled_pattern ? "1" : "0"};
    for (const auto& [name, log] : unsent) row.push_back(name);
    call_.write(row);
    const BridgeRow wanted = call_.read("wanted", 1);
    for (size_t i = 1; i < wanted.size(); ++i) {
      const auto log = unsent.find(wanted[i]);
      if (log == unsent.end()) continue;
      call_.write({"file", log->first});
      const uint64_t end = send(folder, log->second);
      const std::string& path = log->second.path;
      if (!upload_.is_last)
        safe_[container + '/' + path] = {end, checksum_before(folder, path, end)};
    }
    call_.write({"next"});
  }

  std::map<std::string, Unsent> unsent_in(const LogFolder& folder, const std::string& container) {
    std::map<std::string, Unsent> unsent;
    for (const auto& [path, entry] : folder.list()) {
      const auto earlier = upload_.application.rolled.find(container + '/' + path);
      const bool continues =
          earlier != upload_.application.rolled.end() && earlier->second.end <= entry.end &&
          earlier->second.checksum == checksum_before(folder, path, earlier->second.end);
      if (continues) safe_.insert(*earlier);
      if (continues && earlier->second.end == entry.end) continue;
      unsent[name_in_upload(path)] = {path, continues ? earlier->second.end : 0, entry.end};
    }
    return unsent;
  }

  uint64_t send(const LogFolder& folder, const Unsent& log) {
    uint64_t offset = log.start;
    while (offset < log.end) {
      const auto piece =
          folder.read(log.path, offset, std::min<uint64_t>(kUploadBlockBytes, log.end - offset));
      if (!piece) throw std::runtime_error(fmt::format("{} cannot be read", in_quotes(log.path)));
      if (piece->offset > offset)
        call_.write({"data", fmt::format("[{} bytes of this log are lost here]\n",
                                         piece->offset - offset)});
      offset = piece->offset + piece->data.size();
      if (piece->data.empty()) break;
      call_.write({"data", piece->data});
    }
    return offset;
  }

  const LogUpload& upload_;
  const NodeFolders& folders_;
  BridgeCall& call_;
  const hadoop::pb::LogAggregation wishes_ = wishes_of(upload_.application);
  LoggedApplication::RolledParts safe_;
};

// As on a NodeManager, which is what keeps a long job's rotated logs from filling the disk.
void remove_closed(const LogUpload& upload, const NodeFolders& folders,
                   LoggedApplication::RolledParts& safe) {
  std::erase_if(safe, [&](const auto& entry) {
    const size_t slash = entry.first.find('/');
    const std::string path = entry.first.substr(slash + 1);
    const LogFolder folder = open_container_logs(folders, upload.id, entry.first.substr(0, slash));
    return entry.second.checksum == checksum_before(folder, path, entry.second.end) &&
           folder.remove_if_closed(path, entry.second.end);
  });
}

}  // namespace

bool rolls_logs(const LoggedApplication& application, const AggregationSettings& settings) {
  return settings.roll_interval > Duration::zero() &&
         !wishes_of(application).rolled_include().empty();
}

LoggedApplication::RolledParts upload_logs(const LogUpload& upload, const MachineSettings& settings,
                                           const NodeFolders& folders, Bridge& bridge,
                                           const std::stop_token& stop) {
  if (containers_to_upload(folders, upload.id).empty()) return {};
  const LoggedApplication& application = upload.application;
  const auto wishes = wishes_of(application);
  const Duration interval = rolls_logs(application, settings.aggregation)
                                ? settings.aggregation.roll_interval
                                : Duration::zero();
  LoggedApplication::RolledParts safe;
  bridge.call(
      {"upload-logs", application.user, application.credentials, to_string(upload.id),
       settings.node, std::to_string(interval / std::chrono::seconds(1)), application.viewers,
       application.modifiers, wishes.policy_class(), wishes.policy_parameters(), wishes.include(),
       wishes.exclude(), wishes.rolled_include(), wishes.rolled_exclude()},
      stop, [&](BridgeCall& call) { safe = Uploader(upload, folders, call).run(); });
  if (!upload.is_last) remove_closed(upload, folders, safe);
  return safe;
}

}  // namespace heddle
