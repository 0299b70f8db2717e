#include "policies/scheduler/limits/active_shares.h"

#include <vector>

namespace heddle::engine {

void ActiveShares::follow(const Queues::BySequence& changed) {
  for (const auto& [sequence, queue] : changed) {
    if (queue == nullptr) {
      leave(sequence);
    } else if (queue->parent == nullptr) {
      set_share(*queue, partition_.size);
    } else if (queue->admitted_applications == 0) {
      leave(sequence);
      set_share(*queue, {});
    } else if (!memberships_.contains(sequence)) {
      join(*queue);
    }
  }
  while (!to_divide_.empty()) {
    const auto family = families_.find(to_divide_.extract(to_divide_.begin()).value());
    if (family != families_.end()) divide(family->second);
  }
}

void ActiveShares::join(const Queue& queue) {
  const QueueAccount& account = account_of(queue);
  const uint64_t parent = queue.parent->sequence;
  Family& family = families_[parent];
  family.parent = queue.parent;
  const ShareTerms terms =
      share_terms(queue.spec(), {account.minimum, account.maximum}, partition_.size);
  const auto group = family.groups.try_emplace(terms).first;
  group->second.members.emplace(queue.sequence, &queue);
  memberships_.emplace(queue.sequence, Membership{parent, group});
  group->second.newcomers.emplace(queue.sequence, &queue);
  to_divide_.insert(parent);
}

void ActiveShares::leave(uint64_t sequence) {
  const auto membership = memberships_.extract(sequence);
  if (!membership) return;
  const auto [parent, group] = membership.mapped();
  Groups& groups = families_.at(parent).groups;
  group->second.members.erase(sequence);
  if (group->second.members.empty()) groups.erase(group);
  if (groups.empty()) families_.erase(parent);
  to_divide_.insert(parent);
}

void ActiveShares::divide(Family& family) {
  std::vector<EqualSiblings> siblings;
  siblings.reserve(family.groups.size());
  for (const auto& [terms, group] : family.groups)
    siblings.push_back({terms, std::ssize(group.members)});
  const QueueAccount& parent = account_of(*family.parent);
  const std::vector<Resources> shares =
      divide_fair_share(parent.spec(), parent.fair_share, parent.maximum, siblings);
  auto share = shares.begin();
  for (auto& [terms, group] : family.groups) {
    const Queues::BySequence newcomers = std::exchange(group.newcomers, {});
    const bool has_changed = std::exchange(group.share, *share) != *share;
    for (const auto& [sequence, queue] : has_changed ? group.members : newcomers)
      set_share(*queue, *share);
    ++share;
  }
}

void ActiveShares::set_share(const Queue& queue, const Resources& share) {
  accounts_.set_fair_share(account_of(queue), share);
  if (!queue.spec().leaf) to_divide_.insert(queue.sequence);
}

}  // namespace heddle::engine
