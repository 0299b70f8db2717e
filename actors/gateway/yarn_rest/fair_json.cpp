#include "actors/gateway/live_queues.h"
#include "actors/gateway/yarn_rest/rest_values.h"
#include "actors/gateway/yarn_rest/scheduler_json.h"
#include "actors/net/http/json_writer.h"
#include "policies/admission/container_requests.h"
#include "policies/shares/queue_percentages.h"

namespace heddle {
namespace {

const char* fair_policy_name(Ordering ordering) {
  if (ordering == Ordering::drf) return "DRF";
  return ordering == Ordering::fifo ? "FIFO" : "fair";
}

class FairJson {
 public:
  FairJson(JsonWriter& json, const hadoop::LiveQueues& queues, const Resources& size,
           const std::optional<Resources>& largest_node)
      : json_(json),
        queues_(queues),
        size_(size),
        largest_node_(largest_node),
        steady_shares_(compute_steady_shares(queues.plan(), queues.tree(), size)) {}

  void write(size_t queue) {
    const QueueSpec& spec = queues_.tree()[queue];
    if (spec.leaf) json_.text("type", "fairSchedulerLeafQueueInfo");
    json_.text("queueName", spec.path).text("schedulingPolicy", fair_policy_name(spec.ordering));
    json_.integer("maxApps", hadoop::limit_or_none(spec.max_running_applications));
    json_.flag("preemptable", spec.preemption.preemptable);
    write_amounts(queue);
    if (spec.leaf) {
      json_.integer("numPendingApps", queues_.report(queue).getWaitingApplications());
      json_.integer("numActiveApps", queues_.report(queue).getRunningApplications());
    }
    if (spec.children.empty()) return;
    write_child_queues(json_, "childQueues", spec, *this);
  }

 private:
  void write_amounts(size_t queue) {
    const auto figures = queues_.partition(queue);
    const Resources used = queues_.dense(figures.getUsed());
    const Resources maximum = queues_.dense(figures.getMaximum());
    for (const auto& [key, amounts] :
         {std::pair{"minResources", queues_.dense(figures.getMinimum())},
          {"maxResources", maximum},
          {"usedResources", used},
          {"amUsedResources", queues_.dense(figures.getMasters())},
          {"amMaxResources", queues_.dense(figures.getMasterLimit())},
          {"demandResources", min_each(used + queues_.dense(figures.getPending()), maximum)},
          {"steadyFairResources", steady_shares_[queue]},
          {"fairResources", queues_.dense(figures.getFairShare())},
          {"clusterResources", size_},
          {"reservedResources", queues_.dense(figures.getReserved())},
          {"maxContainerAllocation",
           maximum_request(queues_.plan(), queues_.tree()[queue], largest_node_)}}) {
      write_resources(json_, key, amounts, queues_.plan().types);
    }
    json_.integer("pendingContainers", figures.getPendingContainers());
    json_.integer("allocatedContainers", figures.getContainers());
  }

  JsonWriter& json_;
  const hadoop::LiveQueues& queues_;
  const Resources size_;
  const std::optional<Resources> largest_node_;
  const std::vector<Resources> steady_shares_;
};

}  // namespace

void write_fair_scheduler(JsonWriter& json, const hadoop::LiveQueues& queues,
                          const Resources& cluster_size,
                          const std::optional<Resources>& largest_node) {
  json.text("type", "fairScheduler").object("rootQueue");
  FairJson(json, queues, cluster_size, largest_node).write(0);
  json.end();
}

}  // namespace heddle
