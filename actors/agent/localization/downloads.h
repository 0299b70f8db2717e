#pragma once

#include <deque>
#include <thread>

#include "actors/agent/event_loop.h"
#include "actors/agent/localization/download.h"
#include "actors/agent/localization/resource_cache.h"

namespace heddle {

// Brings resources into the cache, each once however many containers wait for it, and each on a
// thread of its own. Every application may run a few at a time, so none waits behind another's.
// It lives on `loop`.
class Downloads {
 public:
  // Tells a waiting container that a resource is in the cache, or why it is not.
  using OnEnd =
      std::function<void(ContainerId, const CacheKey&, const std::optional<std::string>& failure)>;

  Downloads(const MachineSettings& settings, const NodeFolders& folders, ResourceCache& cache,
            MachineFigures& figures, EventLoop& loop, RemoveLater remove_later, OnEnd on_end);

  // OnEnd is called later, never from within these.
  void request(const ContainerRecord& record, const CacheKey& key, Download download,
               const std::vector<std::filesystem::path>& work_roots);
  // A download that nobody waits for any more is stopped.
  void withdraw(ContainerId id, const CacheKey& key);

 private:
  using Serial = uint64_t;

  struct Waiter {
    ApplicationId application;
    Download download;
    std::filesystem::path root;
  };
  struct Wanted {
    std::map<ContainerId, Waiter> waiters;
    std::optional<Serial> running;
  };
  struct Running {
    CacheKey key;
    ApplicationId application;
    std::filesystem::path root;
    Download download;
    std::chrono::steady_clock::time_point began = std::chrono::steady_clock::now();
    std::jthread thread;  // Last, so that it ends first.
  };

  void start_next_of(ApplicationId application);
  void start(const CacheKey& key, Wanted& wanted, const Waiter& waiter);
  void count(const Running& ended, int64_t size_bytes, bool failed);
  void conclude(Serial serial, int64_t size_bytes, std::optional<std::string> failure);

  const MachineSettings& settings_;
  const NodeFolders& folders_;
  ResourceCache& cache_;
  MachineFigures& figures_;
  EventLoop& loop_;
  const RemoveLater remove_later_;
  const OnEnd on_end_;
  std::map<CacheKey, Wanted> wanted_;
  // In order of request. One that is running or no longer wanted when its turn comes is skipped.
  std::map<ApplicationId, std::deque<std::pair<ContainerId, CacheKey>>> turns_;
  std::map<Serial, Running> running_;
  Serial next_serial_ = 0;
  size_t next_root_ = 0;
};

}  // namespace heddle
