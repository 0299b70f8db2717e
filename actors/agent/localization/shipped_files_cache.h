#pragma once

#include <map>

#include "messages/message.h"
#include "policies/model/ids.h"
#include "policies/model/time.h"

namespace heddle {

// The shipped files of recent applications, so that an archive crosses the link once for each node
// and not once for each task.
class ShippedFilesCache {
 public:
  static constexpr size_t kCapacityBytes = size_t{256} << 20;
  static constexpr Duration kIdleLimit = std::chrono::minutes(1);

  // Null if it is not here.
  Message find(ApplicationId application, Time now);
  // False if it was asked for a moment ago, and may be on its way.
  bool should_ask(ApplicationId application, Time now);
  // Evicts the least recently used archives to stay within the capacity.
  void add(ApplicationId application, Message shipped_files, Time now);
  void expire(Time now);

 private:
  struct Entry {
    Message shipped_files;  // Null while it is awaited.
    Time touched_at;
  };
  std::map<ApplicationId, Entry> entries_;
};

}  // namespace heddle
