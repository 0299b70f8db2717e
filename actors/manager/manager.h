#pragma once

#include "actors/manager/admin/configuration_files.h"
#include "actors/manager/admin/key_roller.h"
#include "actors/manager/environment.h"
#include "actors/manager/front_door.h"
#include "actors/manager/scheduler/scheduler_actor.h"
#include "actors/manager/store/state_backend.h"

namespace heddle {

// What differs between a real manager and a simulated one.
struct ManagerParts {
  ManagerOptions options;
  std::shared_ptr<const Configuration> configuration;
  std::shared_ptr<ConfigurationFiles> files;
  std::shared_ptr<StateBackend> backend;
  std::shared_ptr<Worker> store_worker;
  std::shared_ptr<Worker> file_worker;
  PassObserver observer;
  std::string account;
  SecretSource secrets = random_secret;
  // For `plan` and `trace`. A manager without this worker serves neither.
  std::shared_ptr<Worker> plan_worker;
  ConfigurationSource source;
  // True while no other manager can have been elected. Must be cheap and thread-safe.
  std::function<bool()> still_leads = [] { return true; };
  std::shared_ptr<HostResolver> resolver;
};

// The running manager. Its constructor begins a new epoch in the store, and starts the actors, one
// for each stored node and unsettled application among them. Admit clients and agents only after
// that. Throws InputError if the store cannot be read.
class Manager final : public FrontDoor {
 public:
  Manager(Host& host, ManagerParts parts);

  void request(const Address& reply_to, const Principal& caller, const Message& request) override;
  const ManagerOptions& options() const override { return environment_->options; }
  const Epoch& epoch() const override { return environment_->epoch; }
  const LiveSettings& settings() const override { return environment_->live_settings; }
  const LiveKeys& keys() const override { return environment_->live_keys; }
  const Environment& environment() const { return *environment_; }
  Address node(std::string_view name) override;

 private:
  void begin_epoch(StateBackend& backend);
  void load_keys(StateBackend& backend, const SecretSource& secrets);
  void route(const Address& reply_to, const Principal& caller, const Message& request);
  void send_to_application(const Address& reply_to, ApplicationId id, const Message& message);
  Message call_of(const Address& reply_to, const Principal& caller, const Message& request) const;
  Message new_application();

  Host& host_;
  std::shared_ptr<Environment> environment_ = std::make_shared<Environment>();
  ActorFactory node_actor_;
  ActorFactory application_actor_;
  std::atomic<uint32_t> last_sequence_{0};
};

}  // namespace heddle
