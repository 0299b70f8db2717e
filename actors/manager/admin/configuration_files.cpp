#include "actors/manager/admin/configuration_files.h"

#include <map>

#include "actors/manager/admin/proxy_hosts.h"

namespace heddle {
namespace {

class FilesOnDisk final : public ConfigurationFiles {
 public:
  FilesOnDisk(ConfigurationSource source, std::shared_ptr<HostResolver> resolver)
      : source_(std::move(source)), proxy_hosts_(std::move(resolver)) {}

  Configuration load(const ResourceTypes& types, OptionalFiles reads) override {
    source_.reads = reads;
    if (!reads.queues) return read(types);
    // Take the modification times first, so that a write during the load counts as a change.
    const Stamps before = stamps();
    Configuration configuration = read(types);
    // A broken file may hide its includes, so files leave the watch list only after a good load.
    if (configuration.plan) loaded_.clear();
    for (const auto& file : configuration.watched_files) loaded_[file] = {};
    loaded_ = stamps();
    for (auto& [file, stamp] : loaded_) {
      if (before.contains(file)) stamp = before.at(file);
    }
    return configuration;
  }

  bool changed() override {
    // Wait for two polls with the same times, so that a file is not read while an editor writes it.
    const Stamps now = stamps();
    const bool at_rest = std::exchange(last_seen_, now) == now;
    // Assume that a missing file is being replaced. Loading without it would drop every ACL and
    // limit.
    const auto has_gone = [this](const auto& entry) {
      return entry.second == kMissing && loaded_.at(entry.first) != kMissing;
    };
    return at_rest && now != loaded_ && std::ranges::none_of(now, has_gone);
  }

 private:
  using Stamps = std::map<std::filesystem::path, std::filesystem::file_time_type>;
  static constexpr auto kMissing = std::filesystem::file_time_type::min();

  Configuration read(const ResourceTypes& types) {
    Configuration configuration = reload_configuration(source_, types);
    // Don't resolve known proxy hosts again for a refresh of only the queues, the host lists or the
    // sizes, which should not wait for DNS.
    const auto [queues, host_lists, node_sizes] = source_.reads;
    proxy_hosts_.add_addresses(configuration, queues == host_lists && queues == node_sizes);
    return configuration;
  }

  Stamps stamps() const {
    Stamps stamps;
    std::error_code missing;
    for (const auto& [file, stamp] : loaded_) stamps[file] = last_write_time(file, missing);
    return stamps;
  }

  ConfigurationSource source_;
  ProxyHosts proxy_hosts_;
  Stamps loaded_;
  Stamps last_seen_;
};

}  // namespace

std::unique_ptr<ConfigurationFiles> files_on_disk(ConfigurationSource source,
                                                  std::shared_ptr<HostResolver> resolver) {
  return std::make_unique<FilesOnDisk>(std::move(source), std::move(resolver));
}

}  // namespace heddle
