#pragma once

#include "messages/public/client.capnp.h"
#include "policies/model/resource_types.h"
#include "policies/model/time.h"

namespace heddle {

// What an application, or a queue, has lost to preemption.
class PreemptionTotals {
 public:
  PreemptionTotals() = default;
  explicit PreemptionTotals(wire::Preempted::Reader stored);

  void add(const NamedResources& size, Duration ran, bool master);
  void write(wire::Preempted::Builder out) const;

 private:
  NamedResources resources_{{std::string(kMemoryName), 0}, {std::string(kVcoresName), 0}};
  NamedResources resource_seconds_ = resources_;
  int64_t masters_ = 0;
  int64_t others_ = 0;
};

}  // namespace heddle
