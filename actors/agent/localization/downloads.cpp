#include "actors/agent/localization/downloads.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "actors/agent/localization/fetch.h"
#include "policies/model/time.h"

namespace heddle {

Downloads::Downloads(const HadoopSettings& settings, Bridge& bridge, ResourceCache& cache,
                     MachineMetrics& metrics, MachineThread& loop, RemoveLater remove_later,
                     OnEnd on_end)
    : settings_(settings),
      bridge_(bridge),
      cache_(cache),
      metrics_(metrics),
      loop_(loop),
      remove_later_(std::move(remove_later)),
      on_end_(std::move(on_end)) {}

void Downloads::request(const ContainerRecord& record, const CacheKey& key, Download download,
                        const std::vector<std::filesystem::path>& work_roots) {
  pending_[key].waiters.emplace(record.id, Waiter{record.application, std::move(download),
                                                  work_roots[next_root_++ % work_roots.size()]});
  queues_[record.application].emplace_back(record.id, key);
  start_next_of(record.application);
}

void Downloads::withdraw(ContainerId id, const CacheKey& key) {
  const auto found = pending_.find(key);
  if (found == pending_.end()) return;
  found->second.waiters.erase(id);
  if (!found->second.waiters.empty()) return;
  if (found->second.running) running_.at(*found->second.running).thread.request_stop();
  pending_.erase(found);
}

std::optional<int64_t> Downloads::fetched_bytes(const CacheKey& key) const {
  const auto found = pending_.find(key);
  if (found == pending_.end() || !found->second.running) return std::nullopt;
  return running_.at(*found->second.running).fetched_bytes;
}

void Downloads::start_next_of(ApplicationId application) {
  auto& queue = queues_[application];
  int64_t running = std::ranges::count_if(
      running_, [&](const auto& entry) { return entry.second.application == application; });
  for (; !queue.empty() && running < settings_.downloads_per_application; queue.pop_front()) {
    const auto& [id, key] = queue.front();
    const auto found = pending_.find(key);
    if (found == pending_.end() || found->second.running || !found->second.waiters.contains(id))
      continue;
    start(key, found->second, found->second.waiters.at(id));
    ++running;
  }
  if (queue.empty()) queues_.erase(application);
}

void Downloads::start(const CacheKey& key, Pending& pending, const Waiter& waiter) {
  const Serial serial = next_serial_++;
  pending.running = serial;
  ++metrics_.downloads_in_progress;
  Running& running = running_[serial];
  std::tie(running.key, running.application, running.root, running.download) =
      std::tie(key, waiter.application, waiter.root, waiter.download);
  running.download.folder = running.root / fmt::format("download-{}-{}", getpid(), serial);
  const auto work = [this, serial, &running](const std::stop_token& stop) {
    try {
      const int64_t size_bytes =
          fetch_resource(running.download, settings_, bridge_, running.fetched_bytes, stop);
      loop_.post([=, this] { finish(serial, size_bytes, std::nullopt); });
    } catch (const std::exception& error) {
      loop_.post([=, this, cause = std::string(error.what())] { finish(serial, 0, cause); });
    }
  };
  try {
    running.thread = std::jthread(work);
  } catch (const std::system_error&) {
    loop_.post([=, this] { finish(serial, 0, "the node cannot start a thread"); });
  }
}

void Downloads::count(const Running& ended, int64_t size_bytes, bool failed) {
  ++(failed ? metrics_.downloads_failed : metrics_.downloads_succeeded);
  metrics_.download_bytes += size_bytes;
  metrics_.download_micros +=
      duration_cast<Duration>(std::chrono::steady_clock::now() - ended.began).count();
}

void Downloads::finish(Serial serial, int64_t size_bytes, std::optional<std::string> failure) {
  const auto ended = running_.extract(serial);
  const Running& running = ended.mapped();
  std::map<ContainerId, Waiter> waiters;
  if (const auto found = pending_.find(running.key);
      found != pending_.end() && found->second.running == serial) {
    waiters = std::move(pending_.extract(found).mapped().waiters);
  }
  try {
    if (!failure && !waiters.empty()) {
      cache_.add(running.key, running.root, running.download.result(), size_bytes);
      cache_.trim();
    }
  } catch (const std::system_error& error) {
    failure = error.what();
  }
  --metrics_.downloads_in_progress;
  if (!waiters.empty()) count(running, size_bytes, failure.has_value());
  remove_later_({running.download.folder});
  for (const auto& [id, waiter] : waiters) on_end_(id, running.key, failure);
  start_next_of(running.application);
}

}  // namespace heddle
