#include "policies/config/capacity/capacity_queue.h"

#include <fmt/format.h>

#include "policies/config/site/access_lists.h"
#include "policies/config/site/cluster_terms.h"
#include "policies/model/input_error.h"
#include "policies/model/resource_text.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

class CapacityQueueReader {
 public:
  CapacityQueueReader(Settings& settings, const QueuePlan& plan, const QueueKeys& keys,
                      const QueueSpec* parent, QueueOrigin origin, QueueSpec& queue)
      : settings_(settings),
        plan_(plan),
        keys_(keys),
        parent_(parent),
        origin_(origin),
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
    queue_.priority = static_cast<int32_t>(
        settings_.integer(keys_("priority"), INT32_MIN, INT32_MAX).value_or(0));
    queue_.max_running_applications = settings_.integer(keys_.or_global("max-parallel-apps"), 0);
    if (!queue_.leaf) return read_parent_ordering();
    read_leaf_ordering();
    read_user_limit();
    read_master_share();
    read_priorities();
    const auto cap = settings_.integer(keys_("maximum-applications"));
    if (cap >= 0) queue_.admission.max_applications = cap;
  }

 private:
  // Explanations name the key that set a value, which need not be the queue's own.
  void note_origins() {
    for (const std::string_view ending : {"max-parallel-apps", "minimum-user-limit-percent",
                                          "user-limit-factor", "maximum-am-resource-percent"}) {
      // A flexible template has defaults of its own for the last two.
      if (origin_ == QueueOrigin::flexible_template && ending == "user-limit-factor") break;
      if (std::string key = keys_.or_global(ending); key != keys_(ending) && settings_.has(key))
        queue_.origins.emplace(ending, std::move(key));
    }
    if (origin_ == QueueOrigin::declared) return;
    queue_.origins.emplace("", keys_.prefixes().front());
    for (const std::string& prefix : keys_.prefixes()) {
      for (const auto& [ending, value] : settings_.properties().with_prefix(prefix))
        queue_.origins.emplace(ending, prefix + ending);
    }
  }

  void read_state() {
    const std::string key = keys_("state");
    const auto state = settings_.word(key, {"running", "stopped"});
    const bool parent_stopped = parent_ != nullptr && parent_->state != QueueState::running;
    if (state == "running" && parent_stopped && origin_ == QueueOrigin::declared) {
      settings_.error(key, fmt::format(", but its parent {} is stopped; change this or {}state",
                                       parent_->path, queue_key_prefix(parent_->path)));
    }
    if (state == "stopped" || parent_stopped) queue_.state = QueueState::stopped;
  }

  void read_labels() {
    const std::string key = keys_("accessible-node-labels");
    if (parent_ == nullptr) {
      settings_.list(key);  // The root reaches every label, whatever is written.
    } else if (!settings_.has(key)) {
      queue_.accessible_labels = parent_->accessible_labels;
    } else if (auto labels = settings_.list(key); std::ranges::find(labels, "*") == labels.end()) {
      std::ranges::sort(labels);
      queue_.accessible_labels = std::move(labels);
    }
    if (parent_ != nullptr && !reaches_labels_of(*parent_, queue_)) {
      settings_.error(key, fmt::format(", but its parent {} can use only these labels: [{}]; "
                                       "change this or {}accessible-node-labels",
                                       parent_->path, fmt::join(*parent_->accessible_labels, ", "),
                                       queue_key_prefix(parent_->path)));
    }
    const std::string default_key = keys_("default-node-label-expression");
    if (settings_.has(default_key)) {
      queue_.default_label = settings_.text(default_key).value_or("");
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
    const auto read = [this](std::string_view ending) {
      return read_access_list(settings_, keys_(ending))
          .value_or(AccessList{.everyone = parent_ == nullptr});
    };
    queue_.admission.submitters = read("acl_submit_applications");
    queue_.admission.administrators = read("acl_administer_queue");
  }

  std::string cluster_maximum_key(size_t type) const {
    std::string key =
        fmt::format("yarn.resource-types.{}.maximum-allocation", plan_.types.name(type));
    if (type > kVcores || settings_.has(key)) return key;
    return fmt::format("yarn.scheduler.maximum-allocation-{}", type == kMemory ? "mb" : "vcores");
  }

  void read_maximum_allocation() {
    std::optional<Resources>& maximum = queue_.admission.maximum_allocation;
    if (parent_ != nullptr) maximum = parent_->admission.maximum_allocation;
    const auto set = [&](const std::string& key, size_t type, int64_t amount) {
      if (!maximum) maximum = plan_.maximum_allocation;
      (*maximum)[type] = amount;
      if (amount <= (*plan_.maximum_allocation)[type]) return;
      settings_.error(
          key, fmt::format(", above the cluster's maximum allocation, {}={}; lower it, or raise {}",
                           plan_.types.name(type), (*plan_.maximum_allocation)[type],
                           cluster_maximum_key(type)));
    };
    const std::string key = keys_("maximum-allocation");
    if (auto list = settings_.text(key)) {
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
      const std::string own =
          keys_(type == kMemory ? "maximum-allocation-mb" : "maximum-allocation-vcores");
      if (const auto amount = settings_.integer(own, -1); amount >= 0) set(own, type, *amount);
    }
  }

  // Below 0 inherits, and 0 is no limit.
  void read_lifetimes() {
    const auto read = [this](const std::string& key, std::optional<Duration>& lifetime) {
      const auto seconds = settings_.integer(key);
      if (seconds == 0) lifetime.reset();
      if (seconds > 0) lifetime = std::chrono::seconds(std::min<int64_t>(*seconds, INT32_MAX));
      return seconds > 0;
    };
    QueueAdmissionTerms& terms = queue_.admission;
    if (parent_ != nullptr) {
      terms.maximum_lifetime = parent_->admission.maximum_lifetime;
      terms.default_lifetime = parent_->admission.default_lifetime;
    }
    read(keys_("maximum-application-lifetime"), terms.maximum_lifetime);
    const std::string key = keys_("default-application-lifetime");
    const bool own_default = read(key, terms.default_lifetime);
    if (!terms.maximum_lifetime) return;
    if (own_default && terms.default_lifetime > terms.maximum_lifetime) {
      settings_.error(key, fmt::format(", above the queue's maximum-application-lifetime, {}",
                                       to_seconds(*terms.maximum_lifetime)));
    }
    // A parent's default stays unset, so that each leaf falls back to its own maximum.
    if (terms.default_lifetime > terms.maximum_lifetime ||
        (queue_.leaf && !terms.default_lifetime)) {
      terms.default_lifetime = terms.maximum_lifetime;
    }
  }

  void read_preemption() {
    QueuePreemptionTerms& terms = queue_.preemption;
    if (parent_ != nullptr) terms = parent_->preemption;
    terms.preemptable = !settings_.flag(keys_("disable_preemption")).value_or(!terms.preemptable);
    terms.preemptable_within = !settings_.flag(keys_("intra-queue-preemption.disable_preemption"))
                                    .value_or(!terms.preemptable_within);
    if (queue_.leaf && !terms.preemptable) terms.preemptable_within = false;
    queue_.takes_opportunistic = read_takes_opportunistic(
        settings_, queue_.path, parent_ == nullptr || parent_->takes_opportunistic);
  }

  void read_parent_ordering() {
    const std::string key = keys_("ordering-policy");
    queue_.ordering = parent_ == nullptr ? Ordering::utilization : parent_->ordering;
    const auto policy = settings_.text(key);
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
    const std::string key = keys_("ordering-policy");
    const auto ordering = leaf_ordering(simple_class_name(settings_.text(key).value_or("fifo")));
    if (!ordering) settings_.error(key, ", and on a leaf must be fifo or fair");
    queue_.ordering = ordering.value_or(Ordering::fifo);
  }

  // A parent holds user limit terms only to hand these weights down.
  void read_user_weights() {
    if (parent_ != nullptr) queue_.user_limit = parent_->user_limit;
    constexpr std::string_view kEnding = ".weight";
    for (const std::string& prefix : keys_.prefixes()) {
      for (const auto& [rest, text] :
           settings_.properties().with_prefix(prefix + "user-settings.")) {
        if (!rest.ends_with(kEnding)) continue;
        const auto weight = settings_.decimal(keys_("user-settings." + rest), 0, kMaxWeight);
        if (!weight) continue;
        if (!queue_.user_limit) queue_.user_limit.emplace();
        queue_.user_limit->weights[rest.substr(0, rest.size() - kEnding.size())] = *weight;
      }
    }
  }

  void read_user_limit() {
    UserLimitTerms& terms = queue_.user_limit ? *queue_.user_limit : queue_.user_limit.emplace();
    const std::string percent_key = keys_.or_global("minimum-user-limit-percent");
    const Fraction percent = settings_.decimal(percent_key, 0, 100).value_or(Fraction::whole(100));
    terms.minimum_share = {percent.billionths / 100};
    const bool flexible = origin_ == QueueOrigin::flexible_template;
    const std::string factor_key =
        flexible ? keys_("user-limit-factor") : keys_.or_global("user-limit-factor");
    const Fraction factor =
        settings_.decimal(factor_key).value_or(Fraction::whole(flexible ? -1 : 1));
    if (factor >= Fraction{}) terms.factor = factor;
    for (const auto& [user, weight] : terms.weights) {
      if (terms.minimum_share.of(weight.billionths) <= Fraction::kOne) continue;
      std::string path = queue_.path;
      std::string key = keys_(fmt::format("user-settings.{}.weight", user));
      while (!settings_.has(key) && path != "root") {
        path.resize(path.rfind('.'));
        key = fmt::format("{}user-settings.{}.weight", queue_key_prefix(path), user);
      }
      settings_.error(key, fmt::format(", and in {} can be at most 100 divided by its "
                                       "minimum-user-limit-percent, {}",
                                       queue_.path, percent.to_double()));
    }
  }

  std::optional<Fraction> master_share_at(const std::string& key) {
    const auto share = settings_.decimal(key);
    if (!share) return std::nullopt;
    if (*share < Fraction{})
      settings_.warn(key, ", which lets a queue run one application at a time");
    if (*share > Fraction::whole(1)) settings_.warn(key, ", but it is a fraction: 0.1 is a tenth");
    return std::clamp(*share, Fraction{}, Fraction::whole(kMaxWeight));
  }

  void read_master_share() {
    constexpr std::string_view kEnding = "maximum-am-resource-percent";
    queue_.master_share =
        origin_ == QueueOrigin::flexible_template
            ? master_share_at(keys_(kEnding)).value_or(Fraction::whole(1))
            : master_share_at(keys_.or_global(kEnding)).value_or(Fraction::percent(10));
    for (auto& [label, terms] : queue_.partitions) {
      if (!label.empty())
        terms.master_share = master_share_at(keys_(label_key_ending(label, kEnding)));
    }
  }

  // "[user=ana group=ops max_priority=4 default_priority=2][user=...]"
  void read_priorities() {
    queue_.admission.default_priority = static_cast<int32_t>(
        settings_.integer(keys_("default-application-priority"), INT32_MIN, INT32_MAX).value_or(0));
    const std::string key = keys_("acl_application_max_priority");
    const std::string text = settings_.text(key).value_or("*");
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
  const QueueKeys& keys_;
  const QueueSpec* parent_;
  QueueOrigin origin_;
  QueueSpec& queue_;
};

}  // namespace

std::string QueueKeys::operator()(std::string_view ending) const {
  for (size_t position = 0; prefixes_.size() > 1 && position < prefixes_.size(); ++position) {
    std::string key = prefixes_[position] + std::string(ending);
    if (settings_.has(key)) return key;
  }
  return prefixes_.front() + std::string(ending);
}

std::string QueueKeys::or_global(std::string_view ending) const {
  std::string key = (*this)(ending);
  return settings_.has(key) ? key : std::string(kCapacityPrefix).append(ending);
}

std::string queue_key_prefix(std::string_view path) {
  return fmt::format("{}{}.", kCapacityPrefix, path);
}

std::string label_key_ending(std::string_view label, std::string_view ending) {
  return label.empty() ? std::string(ending)
                       : fmt::format("accessible-node-labels.{}.{}", label, ending);
}

void read_capacity_queue(Settings& settings, const QueuePlan& plan, const QueueKeys& keys,
                         const QueueSpec* parent, QueueOrigin origin, QueueSpec& queue) {
  read_partitions(settings, plan, keys, parent, origin, queue);
  CapacityQueueReader(settings, plan, keys, parent, origin, queue).read();
}

}  // namespace heddle
