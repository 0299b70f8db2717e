#pragma once

#include "actors/agent/localization/downloads.h"
#include "actors/agent/supervisor/run_files.h"

namespace heddle {

// What Hadoop's containers need beyond a process: their resources, a working folder, and their
// applications' folders, which outlast them. It lives on `loop`.
class HadoopContainers {
 public:
  // The failure is a sentence.
  using OnLocalized = std::function<void(const std::optional<std::string>& failure)>;

  HadoopContainers(const MachineSettings& settings, const NodeFolders& folders,
                   MachineFigures& figures, EventLoop& loop, const RemoveLater& remove_later);

  // Takes over the last agent's folders, and clears away those of containers that have ended.
  // Returns the lists of resources that are damaged.
  std::vector<std::filesystem::path> adopt(const std::map<ContainerId, ContainerRecord>& records,
                                           bool machine_restarted);

  // Calls `then` once, perhaps before it returns, unless finish() comes first.
  void localize(const ContainerRecord& record, const Berth& berth, wire::Launch::Reader launch,
                OnLocalized then);
  // Makes a localized container's working folder. Throws std::runtime_error.
  RunSpec prepare(const ContainerRecord& record, const Berth& berth);
  // From localize() or adopt() until finish().
  bool holds(ContainerId id) const { return containers_.contains(id); }
  void finish(const ContainerRecord& record);

  std::vector<ApplicationId> applications() const;
  void end_application(ApplicationId application);
  // The disk of this work root has failed.
  void abandon(const std::filesystem::path& root) { cache_.abandon(root); }

 private:
  using Path = std::filesystem::path;

  struct Container {
    std::set<CacheKey> resources;  // Held in the cache.
    // Until it starts:
    std::set<CacheKey> awaited;
    std::string user;
    LaunchContext context;
    std::vector<CacheKey> keys;  // Beside the context's resources.
    OnLocalized then;
  };
  struct Application {
    Path folder;  // Relative to the roots.
    int containers = 0;
    bool ended = false;
  };

  bool adopt_one(const ContainerRecord& record, const Path& resource_list);
  void take_download(ContainerId id, const CacheKey& key,
                     const std::optional<std::string>& failure);
  void list_resources(const ContainerRecord& record, const Path& root) const;
  Variables fixed_variables(const ContainerRecord& record, const Berth& berth,
                            const Path& working_folder) const;
  void remove_if_done(ApplicationId id);
  void discard_from_each_root(const Path& path) const;

  const MachineSettings& settings_;
  const NodeFolders& folders_;
  MachineFigures& figures_;
  const RemoveLater remove_later_;
  std::map<ContainerId, Container> containers_;
  std::map<ApplicationId, Application> applications_;
  ResourceCache cache_;
  Downloads downloads_;
};

}  // namespace heddle
