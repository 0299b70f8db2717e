#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policies/model/queue_plan.h"

// Whether, where and on what terms a submission is taken. A refusal is an InputError whose text
// names the cause and the key that sets it.
namespace heddle {

struct Submitter {
  User user;
  std::string queue;  // As typed; empty if none was named.
  std::string application_name;
};

// The full path of the leaf that the mappings or placement rules choose. If it is not in `tree`,
// ensure_leaf() creates it as a dynamic queue.
std::string choose_queue(const QueuePlan& plan, const QueueTree& tree, const Submitter& submitter);

// Whether the queue's ACL or an ancestor's lets the user submit.
bool may_submit(const QueuePlan& plan, const QueueTree& tree, size_t queue, const User& user);
// Throws unless the leaf is running, and its ACL or an ancestor's lets the user submit.
void require_open(const QueuePlan& plan, const QueueTree& tree, size_t leaf, const User& user);
bool is_administrator(const QueuePlan& plan, const User& user);
// Whether the user may kill, or read the logs of, other people's applications in that queue.
bool may_administer(const QueuePlan& plan, std::string_view queue_path, const User& user);
// Throws unless the proxy-user rules let `real`, connecting from `address`, act as `effective`.
void require_proxy(const QueuePlan& plan, const User& real, const User& effective,
                   std::string_view address);

// Running and waiting applications both count.
struct ApplicationCaps {
  int64_t queue = 0;
  int64_t user = 0;
};
using PartitionSizes = std::map<std::string, Resources, std::less<>>;
// By position in `tree`.
std::vector<ApplicationCaps> compute_application_caps(const QueuePlan& plan, const QueueTree& tree,
                                                      const PartitionSizes& sizes);
int64_t cluster_application_cap(const QueuePlan& plan);

// Hadoop's clients and masters are refused a request above the largest node, as in YARN. A task of
// `heddle run` may wait for a larger node to join, within the configured maximum.
enum class Asker { task, hadoop };

// The maximum allocation. A type that only the largest node limits has kMaxAmount while that node
// is not known.
Resources maximum_request(const QueuePlan& plan, const QueueSpec& queue,
                          const std::optional<Resources>& largest_node, Asker asker = Asker::task);
// The request, rounded up as it will be granted. Throws if it is above the maximum allocation.
// While `largest_node` is absent, nothing is refused for being too large for the nodes.
Resources normalize_request(const QueuePlan& plan, const QueueSpec& leaf, const Resources& request,
                            const std::optional<Resources>& largest_node,
                            Asker asker = Asker::task);
// The label that an ask runs under: its own, or the queue's default. Throws if the queue may not
// use that label.
std::string choose_label(const QueuePlan& plan, const QueueSpec& leaf,
                         const std::optional<std::string>& requested);
// The application's priority; higher goes first. Throws if the queue's ACL denies it to the user.
int32_t choose_priority(const QueuePlan& plan, const QueueSpec& leaf, const User& user,
                        std::optional<int32_t> requested);
std::optional<Duration> choose_lifetime(const QueueSpec& leaf, std::optional<Duration> requested);
// How long a dynamic queue may stand empty. Absent: for ever.
std::optional<Duration> idle_expiry(const QueuePlan& plan, const QueueSpec& queue);

}  // namespace heddle
