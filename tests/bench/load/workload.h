#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "messages/hadoop/records.pb.h"

// What the load is given as JSON: a cluster to play, and then one wave of demand after another.
namespace heddle::load {

inline constexpr const char* kGpu = "yarn.io/gpu";

struct Size {
  int64_t memory_mb = 0;
  int64_t vcores = 0;
  int64_t gpus = 0;

  static Size of(const hadoop::pb::Resource& resource) {
    Size size{resource.memory_mb(), resource.vcores()};
    for (const auto& amount : resource.amounts()) {
      if (amount.type() == kGpu) size.gpus = amount.value();
    }
    return size;
  }
  hadoop::pb::Resource resource() const {
    hadoop::pb::Resource resource;
    resource.set_memory_mb(memory_mb);
    resource.set_vcores(static_cast<int32_t>(vcores));
    if (gpus == 0) return resource;
    auto& amount = *resource.add_amounts();
    amount.set_type(kGpu);
    amount.set_value(gpus);
    return resource;
  }
  void add(const Size& other, int64_t times) {
    memory_mb += times * other.memory_mb;
    vcores += times * other.vcores;
    gpus += times * other.gpus;
  }
  bool operator==(const Size&) const = default;
};

struct NodeTerms {
  std::string host;
  std::string label;
  Size capacity;
};

struct ApplicationTerms {
  std::string queue;
  std::string user;
  std::string label;
  Size container;
  int at_once = 0;       // The most that it holds and asks for together.
  bool starved = false;  // With preemption, it asks only once the others have filled the cluster.
};

struct Workload {
  int manager_pid = 0;
  std::string client_address;
  std::string scheduler_address;
  std::string tracker_address;
  std::string admin_address;
  double poll_seconds = 0;
  // Containers then last until every starved queue has its guarantee.
  bool preemption = false;
  int64_t guaranteed_vcores = 0;  // Of each leaf, on the nodes with no label.
  // YARN gives a victim's room away before its node has heard of the preemption.
  bool victims_overlap = false;
  std::vector<NodeTerms> nodes;
  std::vector<ApplicationTerms> applications;
};

struct Wave {
  int containers = 0;  // For each application. With none, masters only poll.
  double seconds = 0;  // Then asks are withdrawn, and what was granted runs to its end.
  double rate = 0;     // Asks a second over all applications, or 0 for as fast as they are served.
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Size, memory_mb, vcores, gpus)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NodeTerms, host, label, capacity)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ApplicationTerms, queue, user, label, container, at_once,
                                   starved)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Workload, manager_pid, client_address, scheduler_address,
                                   tracker_address, admin_address, poll_seconds, preemption,
                                   guaranteed_vcores, victims_overlap, nodes, applications)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Wave, containers, seconds, rate)

}  // namespace heddle::load
