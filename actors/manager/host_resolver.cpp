#include "actors/manager/host_resolver.h"

#include <kj/common.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <deque>

#include "actors/net/sockets/host_addresses.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

constexpr size_t kMostNameThreads = 32;
constexpr size_t kMostAddressesOfHost = 32;

}  // namespace

HostAddresses resolve_host_name(const std::string& name) {
  const ResolvedHost found = resolve_host({name, 0});
  if (found.all.empty()) throw InputError(found.failure);
  HostAddresses addresses;
  for (const SocketAddress& each : found.all) addresses.push_back(each.numeric().host);
  // Sorted, since a name server may rotate its answers. IPv4 comes first because Java prefers it,
  // and so topology scripts written for YARN expect it.
  std::ranges::sort(addresses, {}, [](const std::string& address) {
    return std::pair(address.find(':') != std::string::npos, std::string_view(address));
  });
  addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
  addresses.resize(std::min(addresses.size(), kMostAddressesOfHost));
  return addresses;
}

struct HostResolver::Queues {
  using Lookup = std::shared_ptr<HostLookup>;

  // The body of a resolver thread, which exits once the queue is empty.
  void resolve_names() {
    std::unique_lock lock(mutex);
    while (!names.empty()) {
      const Lookup lookup = names.front().lock();
      names.pop_front();
      if (!lookup) continue;
      lock.unlock();
      try {
        lookup->addresses = name_service(lookup->host);
      } catch (const InputError& error) {
        lookup->name_failure = error.what();
      }
      lock.lock();
      pass_on(lookup);
    }
    --name_threads;
  }

  // Queues the lookup for the topology script, or else completes it. Call with the mutex held.
  void pass_on(const Lookup& lookup) {
    if (lookup->script) {
      for_script.push_back(lookup);
      script_is_due.notify_one();
    } else {
      lookup->done = true;
    }
  }

  // Waits for the next batch of lookups that share a script. Empty if all the queued ones were
  // cancelled, or on a stop request.
  std::vector<Lookup> next_for_script(const std::stop_token& stop) {
    std::unique_lock lock(mutex);
    script_is_due.wait(lock, stop, [this] { return !for_script.empty(); });
    std::vector<Lookup> batch;
    for (; !for_script.empty(); for_script.pop_front()) {
      Lookup next = for_script.front().lock();
      if (!next) continue;
      if (batch.size() == next->script->most_arguments) break;
      if (!batch.empty() && batch.front()->script != next->script) break;
      batch.push_back(std::move(next));
    }
    return batch;
  }

  void run_scripts(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const std::vector<Lookup> batch = next_for_script(stop);
      if (batch.empty()) continue;
      std::vector<std::string> hosts;
      hosts.reserve(batch.size());
      for (const Lookup& lookup : batch) {
        // As in YARN, the script is given the host's address, or its name if that did not resolve.
        hosts.push_back(lookup->addresses.empty()
                            ? address_written_in(lookup->host).value_or(lookup->host)
                            : lookup->addresses.front());
      }
      auto answers = ask_topology_script(*batch.front()->script, hosts, stop);
      for (size_t i = 0; i < batch.size(); ++i) {
        batch[i]->script_answer = std::move(answers[i]);
        batch[i]->done = true;
      }
    }
  }

  const NameService name_service;
  std::mutex mutex;
  std::deque<std::weak_ptr<HostLookup>> names;
  size_t name_threads = 0;
  std::deque<std::weak_ptr<HostLookup>> for_script;
  std::condition_variable_any script_is_due;
};

HostResolver::HostResolver(NameService name_service)
    : queues_(new Queues{std::move(name_service)}),
      script_thread_([this](const std::stop_token& stop) { queues_->run_scripts(stop); }) {}

std::shared_ptr<const HostLookup> HostResolver::look_up(std::string_view host,
                                                        HostAddresses last_known,
                                                        std::optional<TopologyScript> script) {
  const auto lookup = std::make_shared<HostLookup>();
  lookup->host = host;
  lookup->addresses = std::move(last_known);
  lookup->script = std::move(script);
  const std::lock_guard lock(queues_->mutex);
  if (address_written_in(host)) {
    queues_->pass_on(lookup);
    return lookup;
  }
  queues_->names.push_back(lookup);
  if (queues_->name_threads < kMostNameThreads) {
    std::thread([queues = queues_] { queues->resolve_names(); }).detach();
    ++queues_->name_threads;
  }
  return lookup;
}

void HostResolver::post_addresses(std::string_view node, std::optional<HostAddresses> addresses) {
  const std::lock_guard lock(posted_mutex_);
  if (addresses) {
    posted_[std::string(node)] = std::move(*addresses);
  } else {
    posted_.erase(std::string(node));
  }
}

std::optional<HostAddresses> HostResolver::posted_addresses(std::string_view node) const {
  const std::lock_guard lock(posted_mutex_);
  const auto found = posted_.find(node);
  return found == posted_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace heddle
