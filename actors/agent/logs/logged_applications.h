#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "actors/agent/isolation/node_folders.h"
#include "policies/model/ids.h"

namespace heddle {

// What an agent must know of an application for as long as it has its logs.
struct LoggedApplication {
  // For the aggregation policies.
  struct Outcome {
    bool master = false;
    int32_t exit_status = 0;
  };
  // How much of a log has been uploaded while the application ran.
  struct RolledPart {
    uint64_t end = 0;
    uint32_t checksum = 0;  // Of the bytes just before `end`, which tells a new file of that name.
  };
  using RolledParts = std::map<std::string, RolledPart>;  // By CONTAINER/FILE.

  std::string user;
  std::string viewers = " ";
  std::string modifiers = " ";
  bool has_master = false;  // Unlike a job of `heddle run`.
  bool awaits_upload = false;
  std::string credentials;
  std::string aggregation;                  // Hadoop's LogAggregationContext.
  std::map<ContainerId, Outcome> outcomes;  // Of masters, and of containers that failed.
  RolledParts rolled;
};

// Keeps each in a file of its own. Any thread may read; one may write.
class LoggedApplications {
 public:
  explicit LoggedApplications(const NodeFolders& folders) : folder_(folders.state() / "logged") {}

  std::vector<ApplicationId> list() const;
  // Nothing if it is absent or damaged.
  std::optional<LoggedApplication> read(ApplicationId id) const;
  // False if the disk refuses it.
  bool write(ApplicationId id, const LoggedApplication& application) const;
  void remove(ApplicationId id) const;

 private:
  const std::filesystem::path folder_;
};

}  // namespace heddle
