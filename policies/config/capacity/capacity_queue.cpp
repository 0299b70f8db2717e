#include "policies/config/capacity/capacity_queue.h"

#include <fmt/format.h>

#include "policies/config/keys/queue_keys.h"
#include "policies/config/keys/resource_keys.h"
#include "policies/config/site/access_lists.h"
#include "policies/config/site/plan_settings.h"
#include "policies/model/dynamic_queues.h"
#include "policies/model/input_error.h"
#include "policies/model/resource_text.h"
#include "policies/model/setting_text.h"
#include "policies/shares/user_weights.h"

namespace heddle {
namespace {

class CapacityQueueReader {
 public:
  CapacityQueueReader(Settings& settings, const QueuePlan& plan, const QueueKeys& key_of,
                      const QueueSpec* parent, QueueOrigin origin, HeaviestWeights& heaviest,
                      QueueSpec& queue)
      : settings_(settings),
        plan_(plan),
        key_of_(key_of),
        parent_(parent),
        origin_(origin),
        heaviest_(heaviest),
        queue_(queue) {}

  void read() {
    note_origins();
    read_state();
    read_labels();
    read_access_lists();
    read_maximum_allocation();
    read_lifetimes();
    read_preemption();
    read_user_weights();
    queue_.priority = static_cast<int32_t>(settings_.get(key_of_(keys::kQueuePriority)));
    queue_.max_running_applications =
        settings_.get_if_set(key_of_.or_global(keys::kQueueMaxParallelApps));
    if (!queue_.leaf) return read_parent_ordering();
    read_leaf_ordering();
    read_user_limit();
    read_master_share();
    read_priorities();
    const auto cap = settings_.get_if_set(key_of_(keys::kQueueMaxApplications));
    if (cap >= 0) queue_.admission.max_applications = cap;
  }

 private:
  // Explanations name the key that set a value, which need not be the queue's own.
  void note_origins() {
    const auto note_global = [this](const auto& key) {
      const auto global = keys::of_every_queue(key);
      if (!settings_.has(key_of_(key)) && settings_.has(global))
        queue_.origins.emplace(key.name, global.name);
    };
    note_global(keys::kQueueMaxParallelApps);
    note_global(keys::kQueueMinimumUserLimit);
    // A flexible template has defaults of its own for these two.
    if (origin_ != QueueOrigin::flexible_template) {
      note_global(keys::kQueueUserLimitFactor);
      note_global(keys::kQueueMasterShare);
    }
    if (origin_ == QueueOrigin::declared) return;
    queue_.origins.emplace("", key_of_.prefixes().front());
    for (const std::string& prefix : key_of_.prefixes()) {
      for (const auto& [ending, value] : settings_.properties().with_prefix(prefix))
        queue_.origins.emplace(ending, prefix + ending);
    }
  }

  void read_state() {
    const auto key = key_of_(keys::kQueueState);
    const auto state = settings_.get_if_set(key);
    const bool parent_stopped = parent_ != nullptr && parent_->state != QueueState::running;
    if (state == "running" && parent_stopped && origin_ == QueueOrigin::declared) {
      settings_.error(
          key, fmt::format(", but its parent {} is stopped; change this or {}", parent_->path,
                           keys::of_queue(parent_->path, keys::kQueueState)));
    }
    if (state == "stopped" || parent_stopped) queue_.state = QueueState::stopped;
  }

  void read_labels() {
    const auto key = key_of_(keys::kQueueLabels);
    if (parent_ == nullptr) {
      settings_.mark_read(key);  // The root reaches every label, whatever is written.
    } else if (!settings_.has(key)) {
      queue_.accessible_labels = parent_->accessible_labels;
    } else if (auto labels = settings_.get(key); std::ranges::find(labels, "*") == labels.end()) {
      std::ranges::sort(labels);
      queue_.accessible_labels = std::move(labels);
    }
    if (parent_ != nullptr && !reaches_labels_of(*parent_, queue_)) {
      settings_.error(key, fmt::format(", but its parent {} can use only these labels: [{}]; "
                                       "change this or {}",
                                       parent_->path, fmt::join(*parent_->accessible_labels, ", "),
                                       keys::of_queue(parent_->path, keys::kQueueLabels)));
    }
    const auto default_key = key_of_(keys::kQueueDefaultLabel);
    if (settings_.has(default_key)) {
      queue_.default_label = settings_.get(default_key);
    } else if (parent_ != nullptr && reaches_labels_of(queue_, *parent_)) {
      queue_.default_label = parent_->default_label;
    }
    if (queue_.leaf && !queue_.default_label.empty() && queue_.accessible_labels &&
        !std::ranges::binary_search(*queue_.accessible_labels, queue_.default_label) &&
        settings_.has(default_key)) {
      settings_.error(default_key, fmt::format(", which is not among {}", key));
    }
  }

  static bool reaches_labels_of(const QueueSpec& queue, const QueueSpec& other) {
    if (!queue.accessible_labels) return true;
    return other.accessible_labels &&
           std::ranges::all_of(*other.accessible_labels, [&](const auto& label) {
             return std::ranges::binary_search(*queue.accessible_labels, label);
           });
  }

  void read_access_lists() {
    const auto read = [this](const keys::TextKey& key) {
      return read_access_list(settings_, key_of_(key))
          .value_or(AccessList{.everyone = parent_ == nullptr});
    };
    queue_.admission.submitters = read(keys::kQueueSubmitAcl);
    queue_.admission.administrators = read(keys::kQueueAdministerAcl);
  }

  std::string cluster_maximum_key(size_t type) const {
    const auto key = keys::kTypeMaximumAllocation.with(plan_.types.name(type));
    if (type > kVcores || settings_.has(key)) return key.name;
    return std::string(type == kMemory ? keys::kMaximumAllocationMb
                                       : keys::kMaximumAllocationVcores);
  }

  void read_maximum_allocation() {
    std::optional<Resources>& maximum = queue_.admission.maximum_allocation;
    if (parent_ != nullptr) maximum = parent_->admission.maximum_allocation;
    const auto set = [&](std::string_view key, size_t type, int64_t amount) {
      if (!maximum) maximum = plan_.maximum_allocation;
      (*maximum)[type] = amount;
      if (amount <= (*plan_.maximum_allocation)[type]) return;
      settings_.error(
          key, fmt::format(", above the cluster's maximum allocation, {}={}; lower it, or raise {}",
                           plan_.types.name(type), (*plan_.maximum_allocation)[type],
                           cluster_maximum_key(type)));
    };
    const auto key = key_of_(keys::kQueueMaximumAllocation);
    if (auto list = settings_.get_if_set(key)) {
      std::erase_if(*list, [](char letter) { return letter == '[' || letter == ']'; });
      try {
        const NamedResources named = parse_resource_list(*list);
        plan_.types.dense(named);
        for (const auto& [name, amount] : named) set(key, *plan_.types.find(name), amount);
      } catch (const InputError& error) {
        settings_.error(key, fmt::format(": {}", error.what()));
      }
      return;
    }
    for (const size_t type : {kMemory, kVcores}) {
      const auto own = key_of_(type == kMemory ? keys::kQueueMaximumAllocationMb
                                               : keys::kQueueMaximumAllocationVcores);
      if (const auto amount = settings_.get_if_set(own); amount >= 0) set(own, type, *amount);
    }
  }

  // Below 0 inherits, and 0 is no limit.
  void read_lifetimes() {
    const auto read = [this](const keys::NamedKey<int64_t>& key,
                             std::optional<Duration>& lifetime) {
      const auto seconds = settings_.get_if_set(key);
      if (seconds == 0) lifetime.reset();
      if (seconds > 0) lifetime = std::chrono::seconds(std::min<int64_t>(*seconds, INT32_MAX));
      return seconds > 0;
    };
    QueueAdmissionSettings& configured = queue_.admission;
    if (parent_ != nullptr) {
      configured.maximum_lifetime = parent_->admission.maximum_lifetime;
      configured.default_lifetime = parent_->admission.default_lifetime;
    }
    read(key_of_(keys::kQueueMaximumLifetime), configured.maximum_lifetime);
    const auto key = key_of_(keys::kQueueDefaultLifetime);
    const bool own_default = read(key, configured.default_lifetime);
    if (!configured.maximum_lifetime) return;
    if (own_default && configured.default_lifetime > configured.maximum_lifetime) {
      settings_.error(key, fmt::format(", above the queue's {}, {}", keys::kQueueMaximumLifetime,
                                       to_seconds(*configured.maximum_lifetime)));
    }
    // A parent's default stays unset, so that each leaf falls back to its own maximum.
    if (configured.default_lifetime > configured.maximum_lifetime ||
        (queue_.leaf && !configured.default_lifetime)) {
      configured.default_lifetime = configured.maximum_lifetime;
    }
  }

  void read_preemption() {
    QueuePreemptionSettings& configured = queue_.preemption;
    if (parent_ != nullptr) configured = parent_->preemption;
    configured.preemptable = !settings_.get_if_set(key_of_(keys::kQueueDisablePreemption))
                                  .value_or(!configured.preemptable);
    configured.preemptable_within =
        !settings_.get_if_set(key_of_(keys::kQueueDisableIntraQueuePreemption))
             .value_or(!configured.preemptable_within);
    if (queue_.leaf && !configured.preemptable) configured.preemptable_within = false;
    queue_.takes_opportunistic = read_takes_opportunistic(settings_, queue_.path, parent_);
  }

  void read_parent_ordering() {
    const auto key = key_of_(keys::kQueueOrdering);
    queue_.ordering = parent_ == nullptr ? Ordering::utilization : parent_->ordering;
    const auto policy = settings_.get_if_set(key);
    if (!policy) return;
    const std::string name = simple_class_name(*policy);
    if (name == "utilization") {
      queue_.ordering = Ordering::utilization;
    } else if (name == "priority-utilization") {
      queue_.ordering = Ordering::priority_utilization;
    } else if (leaf_ordering(name)) {
      settings_.warn(key, ", which orders a leaf's applications, and has no effect on a parent");
    } else {
      settings_.error(key, ", and on a parent must be utilization or priority-utilization");
    }
  }

  static std::optional<Ordering> leaf_ordering(std::string_view name) {
    if (name == "fair" || name == "fairorderingpolicy") return Ordering::fair;
    if (name == "fifo" || name == "fifo-with-partitions" || name == "fifo-for-pending-apps" ||
        name == "fifoorderingpolicy") {
      return Ordering::fifo;
    }
    return std::nullopt;
  }

  void read_leaf_ordering() {
    const auto key = key_of_(keys::kQueueOrdering);
    const auto ordering = leaf_ordering(simple_class_name(settings_.get(key)));
    if (!ordering) settings_.error(key, ", and on a leaf must be fifo or fair");
    queue_.ordering = ordering.value_or(Ordering::fifo);
  }

  // A parent holds user limit settings only for these weights, which its leaves look up. A template
  // is in no tree, so the templates below it have copies.
  void read_user_weights() {
    if (parent_ != nullptr && parent_->dynamic) queue_.user_limit = parent_->user_limit;
    for (const std::string& prefix : key_of_.prefixes()) {
      for (const std::string& user :
           settings_.properties().names_in(keys::under(prefix, keys::kQueueUserWeight))) {
        const auto weight = settings_.get_if_set(key_of_(keys::kQueueUserWeight.with(user)));
        if (!weight) continue;
        if (!queue_.user_limit) queue_.user_limit.emplace();
        queue_.user_limit->weights[user] = *weight;
      }
    }
  }

  void read_user_limit() {
    UserLimitSettings& configured =
        queue_.user_limit ? *queue_.user_limit : queue_.user_limit.emplace();
    const Fraction percent = settings_.get(key_of_.or_global(keys::kQueueMinimumUserLimit));
    configured.minimum_share = {percent.billionths / 100};
    const Fraction factor = origin_ == QueueOrigin::flexible_template
                                ? settings_.get_if_set(key_of_(keys::kQueueUserLimitFactor))
                                      .value_or(Fraction::whole(-1))
                                : settings_.get(key_of_.or_global(keys::kQueueUserLimitFactor));
    if (factor >= Fraction{}) configured.factor = factor;
    check_user_weights(percent);
  }

  void check_user_weights(Fraction percent) {
    const UserLimitSettings& own = *queue_.user_limit;
    const auto is_allowed = [&](Fraction weight) {
      return own.minimum_share.of(weight.billionths) <= Fraction::kOne;
    };
    const auto refuse = [&](const auto& key) {
      settings_.error(
          key, fmt::format(", and in {} can be at most 100 divided by its {}, {}", queue_.path,
                           keys::kQueueMinimumUserLimit, percent.to_double()));
    };
    for (const auto& [user, weight] : own.weights) {
      if (!is_allowed(weight)) refuse(key_of_(keys::kQueueUserWeight.with(user)));
    }
    const QueueTree& tree = plan_.tree;
    const size_t nearest = deepest_ancestor(tree, queue_.path);
    for (std::optional<size_t> above = nearest; above; above = tree[*above].parent) {
      if (!tree[*above].user_limit || is_allowed(heaviest_in(*above))) continue;
      for (const auto& [user, weight] : tree[*above].user_limit->weights) {
        if (!is_allowed(weight) && !own.weights.contains(user) &&
            find_user_weight(tree, nearest, user) == above) {
          refuse(keys::of_queue(tree[*above].path, keys::kQueueUserWeight.with(user)));
        }
      }
    }
  }

  Fraction heaviest_in(size_t position) {
    const auto [entry, is_new] = heaviest_.try_emplace(position);
    if (!is_new) return entry->second;
    for (const auto& [user, weight] : plan_.tree[position].user_limit->weights)
      entry->second = std::max(entry->second, weight);
    return entry->second;
  }

  std::optional<Fraction> master_share_at(const keys::NamedKey<Fraction>& key) {
    const auto share = settings_.get_if_set(key);
    if (!share) return std::nullopt;
    if (*share < Fraction{})
      settings_.warn(key, ", which lets a queue run one application at a time");
    if (*share > Fraction::whole(1)) settings_.warn(key, ", but it is a fraction: 0.1 is a tenth");
    return std::clamp(*share, Fraction{}, Fraction::whole(kMaxWeight));
  }

  void read_master_share() {
    const keys::DecimalKey& key = keys::kQueueMasterShare;
    queue_.master_share =
        origin_ == QueueOrigin::flexible_template
            ? master_share_at(key_of_(key)).value_or(Fraction::whole(1))
            : master_share_at(key_of_.or_global(key)).value_or(key.default_value());
    for (auto& [label, configured] : queue_.partitions) {
      if (!label.empty())
        configured.master_share = master_share_at(key_of_(keys::of_label(label, key)));
    }
  }

  // "[user=ana group=ops max_priority=4 default_priority=2][user=...]"
  void read_priorities() {
    queue_.admission.default_priority =
        static_cast<int32_t>(settings_.get(key_of_(keys::kQueueDefaultPriority)));
    const auto key = key_of_(keys::kQueuePriorityAcl);
    const std::string text = settings_.get(key);
    if (text == "*") return;
    for (const std::string& entry : split_list(text, ']')) {
      if (const auto grant = parse_priority_grant(entry)) {
        queue_.admission.priority_grants.push_back(*grant);
      } else {
        settings_.error(key,
                        ", and must be * or entries such as "
                        "[user=ana group=ops max_priority=4 default_priority=2]");
      }
    }
  }

  static std::optional<PriorityGrant> parse_priority_grant(std::string_view entry) {
    if (entry.find('[') == std::string_view::npos) return std::nullopt;
    std::map<std::string, std::string> fields;
    for (const std::string& field : split_list(entry.substr(entry.find('[') + 1), ' ')) {
      const size_t equals = field.find('=');
      if (equals == std::string::npos) return std::nullopt;
      fields[lower_case(field.substr(0, equals))] = field.substr(equals + 1);
    }
    const auto as_priority = [](int64_t number) {
      return static_cast<int32_t>(std::clamp<int64_t>(number, 0, INT32_MAX));
    };
    const auto highest = parse_integer(fields["max_priority"]);
    const auto by_default = parse_integer(fields["default_priority"]);
    PriorityGrant grant{AccessList::parse(fields["user"] + ' ' + fields["group"])};
    if (!highest || fields.size() != 4 || (!by_default && !fields["default_priority"].empty())) {
      return std::nullopt;
    }
    grant.highest = as_priority(*highest);
    if (by_default) grant.by_default = as_priority(*by_default);
    return grant;
  }

  Settings& settings_;
  const QueuePlan& plan_;
  const QueueKeys& key_of_;
  const QueueSpec* parent_;
  QueueOrigin origin_;
  HeaviestWeights& heaviest_;
  QueueSpec& queue_;
};

}  // namespace

const std::string& QueueKeys::prefix_for(std::string_view ending) const {
  if (prefixes_.size() == 1) return prefixes_.front();
  for (const std::string& prefix : prefixes_) {
    if (settings_.has(prefix + std::string(ending))) return prefix;
  }
  return prefixes_.front();
}

void read_capacity_queue(Settings& settings, const QueuePlan& plan, const QueueKeys& key_of,
                         const QueueSpec* parent, QueueOrigin origin, HeaviestWeights& heaviest,
                         QueueSpec& queue) {
  read_partitions(settings, plan, key_of, parent, origin, queue);
  CapacityQueueReader(settings, plan, key_of, parent, origin, heaviest, queue).read();
}

}  // namespace heddle
