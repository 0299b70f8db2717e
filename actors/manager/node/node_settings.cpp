#include "actors/manager/node/node_settings.h"

#include <utility>

#include "actors/manager/addresses.h"
#include "actors/manager/admin_records.h"

namespace heddle {

NodeSettings::NodeSettings(const LiveSettings& live, bool resolves_hosts, std::string_view node,
                           const NodeMembership& membership)
    : live_(live), resolves_hosts_(resolves_hosts), node_(node), membership_(membership) {
  follow();
}

bool NodeSettings::follow() {
  const uint64_t version = live_.version();
  if (std::exchange(version_, version) == version) return false;
  auto newest = live_.get();
  if (newest == cluster_) return false;
  cluster_ = std::move(newest);
  derive();
  return true;
}

void NodeSettings::derive() {
  const std::string_view host = host_of(node_);
  const auto& [addresses, script_rack] = membership_.location();
  rack_ = rules().rack(host, addresses, script_rack);
  refusal_ = rules().refusal(host, node_, addresses);
  capacity_ = types().dense_of_declared(
      capacity_in_force(*cluster_, node_, membership_.record().identity.capacity));
  label_ = membership_.record().identity.label;
  // A label may be set on the host or on the node. The node's own name comes last, and so wins.
  for (const std::string& name : names_of_node(host, node_, addresses)) {
    if (const auto given = cluster_->host_labels.find(name); given != cluster_->host_labels.end()) {
      label_ = given->second;
    }
  }
  const auto drain = drain_in_force(*cluster_, node_, addresses);
  drain_deadline_ = drain ? std::optional(drain->deadline) : std::nullopt;
  drain_credit_ = drain && !drain->asked_by.empty() ? ", as " + drain->asked_by + " asked" : "";
}

const std::string* NodeSettings::dismissal() const {
  if (!refusal_) return nullptr;
  const bool in_doubt =
      !is_located() && rules().refusal_depends_on_addresses(host_of(node_), node_);
  return membership_.record().member() && (drain_deadline_ || in_doubt) ? nullptr : &*refusal_;
}

}  // namespace heddle
