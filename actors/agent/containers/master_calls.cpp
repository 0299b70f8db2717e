#include "actors/agent/containers/master_calls.h"

#include "actors/runtime/wire_values.h"
#include "policies/model/exit_status.h"

namespace heddle {
namespace {

constexpr size_t kEndedApplicationsKept = 1024;

}  // namespace

void MasterCalls::restore() {
  for (const auto& [id, record] : containers_.records()) {
    if (record.node_key && containers_.applications().contains(record.application)) {
      keep_key(record.application, record.node_key);
    }
  }
}

void MasterCalls::take_keys(const Message& keys) {
  keys_ = keys;
  takes_starts_ = true;
  publish_keys();
}

void MasterCalls::end_application(ApplicationId application) {
  ended_.insert(application);
  if (ended_.size() > kEndedApplicationsKept) ended_.erase(ended_.begin());
  if (kept_keys_.erase(application) > 0) publish_keys();
}

MasterCalls::Outcome MasterCalls::check_start(wire::StartContainer::Reader start) const {
  const auto assignment = start.getLaunch().getContainers()[0];
  const ContainerId id{assignment.getContainer()};
  if (!takes_starts_) return Outcome::NOT_READY;
  if (containers_.records().contains(id) || containers_.has_forgotten(id))
    return Outcome::USED_BEFORE;
  if (start.getManagerId() != keys_.as<wire::NodeKeys>().getManagerId()) {
    return Outcome::OTHER_MANAGER;
  }
  if (ended_.contains(from_wire(assignment.getApplication()))) return Outcome::APPLICATION_ENDED;
  return Outcome::DONE;
}

void MasterCalls::start(const Address& caller, wire::StartContainer::Reader start) {
  if (const Outcome outcome = check_start(start); outcome != Outcome::DONE)
    return answer(caller, outcome);
  const auto assignment = start.getLaunch().getContainers()[0];
  const Message key = Message::copy_of(start.getNodeKey());
  containers_.launch(Message::copy_of(start.getLaunch()), key);
  unanswered_starts_.emplace(ContainerId{assignment.getContainer()}, caller);
  if (keep_key(from_wire(assignment.getApplication()), key)) publish_keys();
}

void MasterCalls::recorded(const ContainerRecord& record) {
  if (const auto call = unanswered_starts_.extract(record.id)) answer(call.mapped(), Outcome::DONE);
}

void MasterCalls::inspect(const Address& caller, wire::InspectContainer::Reader inspect) {
  if (!keys_) return answer(caller, Outcome::NOT_READY);
  const ContainerId id{inspect.getContainer()};
  const auto found = containers_.records().find(id);
  if (found == containers_.records().end()) {
    return answer(caller, containers_.has_forgotten(id) ? Outcome::FORGOTTEN : Outcome::UNKNOWN);
  }
  const ContainerRecord& record = found->second;
  if (record.application != from_wire(inspect.getApplication())) {
    return answer(caller, Outcome::OTHER_APPLICATION);
  }
  if (inspect.getStop()) {
    containers_.stop(record.application, id,
                     {exit_status::kKilledByMaster, "Stopped by its application's master."});
  }
  if (inspect.hasSignal()) machine_.request(Message::copy_of(inspect.getSignal()));
  answer(caller, Outcome::DONE, &record);
}

void MasterCalls::answer(const Address& caller, Outcome outcome, const ContainerRecord* record) {
  context_.send(caller, Message::make<wire::ContainerAnswer>([&](auto answer) {
                  answer.setOutcome(outcome);
                  if (record != nullptr) to_wire(*record, answer.initStatus());
                  if (record == nullptr && offer_)
                    answer.setServices(offer_.as<wire::MachineOffer>().getServices());
                }));
}

bool MasterCalls::keep_key(ApplicationId application, const Message& key) {
  return kept_keys_[application].emplace(key.as<wire::MasterKey>().getId(), key).second;
}

void MasterCalls::publish_keys() {
  if (!keys_) return;
  size_t count = 0;
  for (const auto& [application, keys] : kept_keys_) count += keys.size();
  context_.send(accepted_keys_address(),
                Message::make<wire::AcceptedKeys>([&](wire::AcceptedKeys::Builder accepted) {
                  accepted.setCurrent(keys_.as<wire::NodeKeys>());
                  auto kept = accepted.initKept(count);
                  for (unsigned i = 0; const auto& [application, keys] : kept_keys_) {
                    for (const auto& [id, key] : keys) {
                      to_wire(application, kept[i].initApplication());
                      kept[i++].setKey(key.as<wire::MasterKey>());
                    }
                  }
                }));
}

}  // namespace heddle
