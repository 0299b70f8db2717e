#include "actors/agent/fake_usage.h"

namespace heddle {

Message fake_usage(wire::Fault::Reader fault, wire::MachineSample::Reader real,
                   const ContainerRecords& containers) {
  capnp::MallocMessageBuilder copy;
  copy.setRoot(real);
  auto sample = copy.getRoot<wire::MachineSample>();
  for (auto usage : sample.getContainers()) {
    const auto found = containers.find({usage.getContainer()});
    if (found == containers.end()) continue;
    if (fault.getMemoryPercent() >= 0) {
      usage.setMemoryMb(found->second.memory_mb * fault.getMemoryPercent() / 100);
    }
    if (fault.getCpuPercent() >= 0) {
      usage.setMilliVcores(found->second.vcores * 1000 * fault.getCpuPercent() / 100);
    }
  }
  return Message::copy_of(sample.asReader());
}

}  // namespace heddle
