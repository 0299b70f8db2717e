#pragma once

#include <atomic>
#include <deque>
#include <thread>

#include "actors/agent/container_record.h"
#include "actors/agent/isolation/node_folders.h"
#include "actors/agent/localization/download.h"
#include "actors/agent/localization/hadoop_folders.h"
#include "actors/agent/localization/resource_cache.h"
#include "actors/agent/machine_metrics.h"
#include "actors/agent/machine_settings.h"
#include "actors/agent/machine_thread.h"
#include "actors/bridge/bridge.h"
#include "policies/model/ids.h"

namespace heddle {

// Brings resources into the cache, each once however many containers wait for it, and each on a
// thread of its own. The limit on parallel downloads is per application, so that none waits behind
// another's. Use it only on the thread of `loop`.
class Downloads {
 public:
  // Tells a waiting container that a resource is in the cache, or why it is not.
  using OnEnd =
      std::function<void(ContainerId, const CacheKey&, const std::optional<std::string>& failure)>;

  Downloads(const HadoopSettings& settings, Bridge& bridge, ResourceCache& cache,
            MachineMetrics& metrics, MachineThread& loop, RemoveLater remove_later, OnEnd on_end);

  // Neither this nor withdraw() calls OnEnd before it returns.
  void request(const ContainerRecord& record, const CacheKey& key, Download download,
               const std::vector<std::filesystem::path>& work_roots);
  // A download that nobody waits for any more is stopped.
  void withdraw(ContainerId id, const CacheKey& key);
  // So far. Nothing if its turn has yet to come.
  std::optional<int64_t> fetched_bytes(const CacheKey& key) const;

 private:
  using Serial = uint64_t;

  struct Waiter {
    ApplicationId application;
    Download download;
    std::filesystem::path root;
  };
  struct Pending {
    std::map<ContainerId, Waiter> waiters;
    std::optional<Serial> running;
  };
  struct Running {
    CacheKey key;
    ApplicationId application;
    std::filesystem::path root;
    Download download;
    std::chrono::steady_clock::time_point began = std::chrono::steady_clock::now();
    std::atomic<int64_t> fetched_bytes = 0;
    // Last, so that it is joined before the fields that it uses are destroyed.
    std::jthread thread;
  };

  void start_next_of(ApplicationId application);
  void start(const CacheKey& key, Pending& pending, const Waiter& waiter);
  void count(const Running& ended, int64_t size_bytes, bool failed);
  void finish(Serial serial, int64_t size_bytes, std::optional<std::string> failure);

  const HadoopSettings& settings_;
  Bridge& bridge_;
  ResourceCache& cache_;
  MachineMetrics& metrics_;
  MachineThread& loop_;
  const RemoveLater remove_later_;
  const OnEnd on_end_;
  std::map<CacheKey, Pending> pending_;
  // Each application's requests, in order. One is skipped if, when its turn comes, its download is
  // already running, or nobody waits for it.
  std::map<ApplicationId, std::deque<std::pair<ContainerId, CacheKey>>> queues_;
  std::map<Serial, Running> running_;
  Serial next_serial_ = 0;
  size_t next_root_ = 0;
};

}  // namespace heddle
