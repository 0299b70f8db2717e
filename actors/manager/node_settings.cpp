#include "actors/manager/node_settings.h"

#include <algorithm>

namespace heddle {

NodeSettings::NodeSettings(const Environment& environment, std::string_view node,
                           const NodeMembership& membership)
    : environment_(environment), node_(node), membership_(membership) {
  follow();
}

bool NodeSettings::follow() {
  const uint64_t version = environment_.settings_version();
  if (std::exchange(version_, version) == version) return false;
  auto newest = environment_.settings();
  if (newest == cluster_) return false;
  cluster_ = std::move(newest);
  derive();
  return true;
}

void NodeSettings::derive() {
  const std::string_view host = host_of(node_);
  rack_ = cluster_->configuration->nodes.rack(host);
  refusal_ = cluster_->configuration->nodes.refusal(host, node_);
  capacity_ = types().dense_of_declared(resized(membership_.identity().capacity));
  label_ = membership_.identity().label;
  drain_deadline_.reset();
  drain_credit_.clear();
  // An administrator may name its host, or the node itself, whose label then wins.
  for (const std::string_view name : {host, std::string_view(node_)}) {
    if (const auto given = cluster_->host_labels.find(name); given != cluster_->host_labels.end()) {
      label_ = given->second;
    }
    if (const auto drain = cluster_->drains.find(name); drain != cluster_->drains.end()) {
      drain_deadline_ = std::min(drain_deadline_.value_or(Time::max()), drain->second);
      const std::string& asker = cluster_->drains_asked_by.at(drain->first);
      if (drain->second == drain_deadline_ && !asker.empty())
        drain_credit_ = ", as " + asker + " asked";
    }
  }
}

NamedResources NodeSettings::resized(NamedResources declared) const {
  const auto size = cluster_->node_sizes.find(node_);
  if (size == cluster_->node_sizes.end()) return declared;
  for (const NamedAmount& given : size->second) {
    const auto own = std::ranges::find(declared, given.type, &NamedAmount::type);
    if (own == declared.end()) {
      declared.push_back(given);
    } else {
      own->amount = given.amount;
    }
  }
  return declared;
}

const std::string* NodeSettings::dismissal() const {
  return refusal_ && !(drain_deadline_ && membership_.member()) ? &*refusal_ : nullptr;
}

}  // namespace heddle
