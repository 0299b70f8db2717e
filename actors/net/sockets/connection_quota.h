#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace heddle {

struct ConnectionLimits {
  size_t total = 0;
  size_t per_address = 0;
};

// Limits one class of connections, across any number of threads. It must outlive its permits.
class ConnectionQuota {
 public:
  using Permit = std::shared_ptr<void>;

  explicit ConnectionQuota(ConnectionLimits limits) : limits_(limits) {}

  // Null past a limit. The connection counts for as long as the permit is held. One without an
  // address counts toward the total alone.
  Permit admit(const std::string& address = "");

 private:
  void release(const std::string& address);

  const ConnectionLimits limits_;
  std::mutex mutex_;
  size_t total_ = 0;
  std::map<std::string, size_t> by_address_;
};

}  // namespace heddle
