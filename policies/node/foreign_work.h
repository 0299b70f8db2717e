#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "policies/model/ids.h"
#include "policies/node/container_status.h"

namespace heddle {

// What YARN's manager left on a stock node before a swap. None of it is in the ledger or in the
// node's table, where its ids could clash, so the node takes no work while any of it runs. Nothing
// is stopped without an administrator's consent.
class ForeignWork {
 public:
  struct Orders {
    std::vector<FullContainerId> stop;
    std::vector<ApplicationId> ended;
  };

  ForeignWork(std::string node, std::string host)
      : node_(std::move(node)), host_(std::move(host)) {}

  // The hosts and nodes where YARN's containers may be stopped, or "*".
  void set_consent(const std::vector<std::string>& names);
  // Takes the applications that a registration says the node keeps files for.
  void take_applications(std::set<ApplicationId> ids) { applications_ = std::move(ids); }
  // Takes the full list of YARN's live containers. True if it has changed.
  bool take_running(std::vector<FullContainerId> running);
  // The application has ended on every node, so this one may delete its files.
  void end_application(ApplicationId id);
  Orders take_orders();

  const std::set<ApplicationId>& applications() const { return applications_; }
  bool runs() const { return !running_.empty(); }
  bool runs(ApplicationId id) const;
  // Why the node takes no work. Call only while runs().
  std::string explanation() const;

 private:
  const std::string node_;
  const std::string host_;
  bool consent_ = false;
  std::vector<FullContainerId> running_;  // Sorted.
  std::set<ApplicationId> applications_;
  std::vector<ApplicationId> ended_;
};

}  // namespace heddle
