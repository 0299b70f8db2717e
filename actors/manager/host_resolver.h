#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "actors/manager/topology_script.h"

namespace heddle {

// One lookup's question and answers. The resolver's threads write it until `done` is set, so read
// the answers only after that.
struct HostLookup {
  std::string host;
  std::optional<TopologyScript> script;
  // IPv4 first; empty if the host is itself an address. A failed lookup keeps the last known ones.
  HostAddresses addresses;
  std::string name_failure;  // Why the name has no address, if it has none.
  ScriptAnswer script_answer;
  std::atomic<bool> done = false;
};

// Asks the system's resolver, and blocks. Throws InputError with the cause of a failure.
HostAddresses resolve_host_name(const std::string& name);

// Resolves names and runs the topology script, on threads of its own. Any thread may call it, and
// no call blocks. A slow name delays no other, until 32 are slow at once.
class HostResolver {
 public:
  using NameService = std::function<HostAddresses(const std::string& name)>;

  explicit HostResolver(NameService name_service = resolve_host_name);

  // Starts a lookup; poll its `done`. Releasing the pointer cancels a lookup that is still queued.
  std::shared_ptr<const HostLookup> look_up(std::string_view host, HostAddresses last_known = {},
                                            std::optional<TopologyScript> script = {});

  // Each node's actor publishes its addresses here for the admin actor. nullopt removes the entry.
  void post_addresses(std::string_view node, std::optional<HostAddresses> addresses);
  std::optional<HostAddresses> posted_addresses(std::string_view node) const;

 private:
  struct Queues;

  // Shared with the threads that resolve names, which cannot be stopped and so may outlive this.
  std::shared_ptr<Queues> queues_;
  mutable std::mutex posted_mutex_;
  std::map<std::string, HostAddresses, std::less<>> posted_;
  std::jthread script_thread_;
};

}  // namespace heddle
