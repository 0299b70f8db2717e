#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policies/admission/access.h"
#include "policies/admission/application_caps.h"
#include "policies/admission/container_requests.h"
#include "policies/admission/queue_mapping.h"
#include "policies/admission/submission.h"
#include "policies/admission/submission_limits.h"
#include "policies/model/queue_plan.h"

// Whether a submission is accepted, and with what. It takes the same steps from every client:
//
//   the root queue:  check_tags(), choose_queue(), require_room_in_cluster()
//   the leaf:        require_open(), require_room_in_queue(), admit()
//
// A refusal is an InputError whose text names the cause and the key that sets it.
namespace heddle {

// The site's keys about YARN applications.
struct MasterRules {
  std::vector<std::string> stock_node_types;  // Applications of these types run on stock nodes.
  std::optional<std::string> default_label;   // For a master's own container.
};

// What admit() goes by, besides the queue plan.
struct AdmissionContext {
  SubmissionLimits limits;
  MasterRules masters;
  std::optional<Resources> largest_node;
  // All that the agents offer, if the cluster is known to have nodes and no stock one among them.
  std::optional<std::vector<std::string>> offers;
};

// What an accepted application gets.
struct Admission {
  struct Group {
    Resources size;
    std::string label;
  };
  struct Master {
    std::string type;
    std::vector<std::string> tags;
    uint32_t attempts = 0;
    bool on_stock_nodes = false;
    std::vector<std::string> needs;  // What its nodes must offer.
    // Why no node can launch it, if none can. As in YARN, that fails the application, and not the
    // call that submits it.
    std::optional<std::string> failure;
  };

  size_t tasks = 0;
  std::vector<Group> groups;
  int32_t priority = 0;
  std::string label;
  std::optional<Duration> lifetime;
  std::optional<Master> master;
};

// Throws InputError if the leaf or an ancestor takes no applications, and Forbidden if the user may
// not submit to it.
void require_open(const QueuePlan& plan, const QueueTree& tree, size_t leaf, const User& user);

Admission admit(const QueuePlan& plan, const QueueSpec& leaf, const AdmissionContext& context,
                const Submission& submission);

// The steps of admit() that also apply when a user changes a live application.

// Higher goes first. Throws Forbidden if the queue's ACL denies that priority to the user.
int32_t choose_priority(const QueuePlan& plan, const QueueSpec& leaf, const User& user,
                        std::optional<int32_t> requested);
// Absent: unlimited.
std::optional<Duration> choose_lifetime(const QueueSpec& leaf, std::optional<Duration> requested);
// A new end for the lifetime, cut to the queue's maximum. Throws if it is past, or too far away.
Time choose_deadline(const QueueSpec& leaf, Time submitted, Time requested, Time now);

}  // namespace heddle
