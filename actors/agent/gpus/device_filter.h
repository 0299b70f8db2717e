#pragma once

#include <kj/io.h>

#include <cstdint>
#include <string>
#include <vector>

namespace heddle {

// A BPF program that lets a cgroup open every device but the GPUs that are not its own. Its methods
// throw std::system_error.
class DeviceFilter {
 public:
  explicit DeviceFilter(const std::vector<uint32_t>& own_minors);
  // The cgroup keeps it from then on.
  void attach_to(const std::string& cgroup) const;

 private:
  kj::AutoCloseFd program_;
};

}  // namespace heddle
