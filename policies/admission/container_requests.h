#pragma once

#include <optional>
#include <string>

#include "policies/model/queue_plan.h"
#include "policies/model/resource_types.h"

// The size and the label that a queue gives to a request for a container. Submissions and masters'
// asks go by the same rules.
//
// `largest_node` is absent while the nodes are not known. Nothing is then refused for being too
// large for them.
namespace heddle {

// Hadoop's clients and masters are refused a request above the largest node, as in YARN. A task of
// `heddle run` may wait for a larger node to join, within the configured maximum.
enum class Asker { task, hadoop };

// The maximum allocation. A type that only the largest node limits has kMaxAmount while that node
// is not known.
Resources maximum_request(const QueuePlan& plan, const QueueSpec& queue,
                          const std::optional<Resources>& largest_node, Asker asker = Asker::task);
// The maximum allocation to tell Hadoop's clients, capped because they keep it in 32 bits.
Resources maximum_for_hadoop(const QueuePlan& plan, const QueueSpec& queue,
                             const std::optional<Resources>& largest_node);

// The request, rounded up as it will be granted. Throws InvalidResources if it is above the maximum
// allocation.
Resources normalize_request(const QueuePlan& plan, const QueueSpec& leaf, const Resources& request,
                            const std::optional<Resources>& largest_node,
                            Asker asker = Asker::task);
// The same for a request as a client wrote it. It also refuses unknown types, and no memory.
Resources choose_size(const QueuePlan& plan, const QueueSpec& leaf, NamedResources request,
                      const std::optional<Resources>& largest_node, Asker asker);

// The request's own label, or else the queue's default. Throws InvalidLabel if the queue may not
// use it.
std::string choose_label(const QueueSpec& leaf, const std::optional<std::string>& requested);

}  // namespace heddle
