#pragma once

#include "messages/public/client.capnp.h"
#include "policies/model/resource_types.h"
#include "policies/model/time.h"

namespace heddle {

// What an application holds, and the resource-seconds that it has used.
class UsageMeter {
 public:
  // Goes on from a stored reading. Time before that reading is not counted again.
  explicit UsageMeter(wire::ApplicationUsage::Reader stored);

  void hold(const NamedResources& size, Time when) { add(size, 1, when); }
  void release(const NamedResources& size, Time when) { add(size, -1, when); }
  int64_t containers() const { return containers_; }
  void write(Time now, wire::ApplicationUsage::Builder out) const;

 private:
  // At any time, held * time - offset is the use so far, in whatever order the changes came.
  struct Meter {
    std::string type;
    int64_t held = 0;
    __int128_t offset_micros = 0;
  };

  Meter& meter_of(std::string_view type);
  void add(const NamedResources& size, int64_t sign, Time when);

  Time since_;
  int64_t containers_ = 0;
  std::vector<Meter> meters_{{std::string(kMemoryName)}, {std::string(kVcoresName)}};
};

}  // namespace heddle
