#include "policies/config/key_audit.h"

#include <fmt/core.h>

#include "policies/config/capacity_queue.h"
#include "policies/config/known_keys.h"
#include "policies/dynamic_queues.h"
#include "policies/input_error.h"
#include "policies/resource_text.h"
#include "policies/setting_text.h"

namespace heddle {
namespace {

// Keys of HDFS, MapReduce and the rest share these files, and are none of our business.
bool concerns_heddle(std::string_view key) {
  constexpr std::array<std::string_view, 17> kPrefixes{"hadoop.ssl.",
                                                       "hadoop.http.filter.",
                                                       "yarn.federation.",
                                                       "yarn.node-attribute.",
                                                       "yarn.am.",
                                                       "heddle.",
                                                       "yarn.scheduler.",
                                                       "yarn.resourcemanager.",
                                                       "yarn.nodemanager.",
                                                       "yarn.resource-types",
                                                       "yarn.acl",
                                                       "yarn.admin",
                                                       "yarn.cluster.",
                                                       "yarn.webapp.",
                                                       "hadoop.security.",
                                                       "hadoop.proxyuser.",
                                                       "hadoop.http.authentication."};
  return std::ranges::any_of(kPrefixes, [key](auto prefix) { return key.starts_with(prefix); });
}

std::vector<std::string_view> patterns_of(std::span<const KnownKey> table) {
  std::vector<std::string_view> patterns;
  for (const KnownKey& known : table) patterns.push_back(known.pattern);
  return patterns;
}

class KeyAudit {
 public:
  KeyAudit(Settings& settings, const Properties& site, const QueueTree* tree)
      : settings_(settings), site_(site), tree_(tree) {}

  void audit(const std::string& key) {
    if (key.starts_with(queue_key_prefix("root"))) return audit_queue_key(key);
    if (const KnownKey* known = find_known_key(known_keys(), key)) return audit_known(key, *known);
    if (!settings_.findings().takes_more_warnings()) return;
    const bool in_queue_file = site_.find(key) == nullptr;
    if (tree_ != nullptr && (in_queue_file || key.starts_with(kCapacityPrefix))) {
      const std::string rest =
          key.substr(key.starts_with(kCapacityPrefix) ? kCapacityPrefix.size() : 0);
      const auto paths = tree_->paths_named(rest.substr(0, rest.find('.')));
      if (!paths.empty() && rest.find('.') != std::string::npos) {
        return warn_unknown(key, queue_key_prefix(paths[0]) + rest.substr(rest.find('.') + 1));
      }
    }
    const bool ours = in_queue_file || concerns_heddle(key);
    if (!ours && !key.starts_with('y') && !key.starts_with('h')) return;
    const auto nearest = nearest_spelling(key, patterns_, ours ? 3 : 2);
    if (ours || nearest) warn_unknown(key, nearest);
  }

 private:
  void warn(const std::string& key, std::string_view text) {
    settings_.findings().warn(settings_.properties().find(key)->place,
                              fmt::format("{} {}", key, text));
  }

  void warn_unknown(const std::string& key, const std::optional<std::string>& nearest) {
    if (!nearest && key.starts_with("yarn.nodemanager.")) {
      return warn(key, "has no effect on Heddle's agents, but only on stock NodeManagers");
    }
    warn(key, nearest ? fmt::format("is unknown, and has no effect; did you mean {}?", *nearest)
                      : "has no effect: Heddle does not read it");
  }

  void audit_known(const std::string& key, const KnownKey& known) {
    const std::string value = settings_.text(key).value_or("");
    if (!known.harmless.empty() && simple_class_name(value) == lower_case(known.harmless)) return;
    if (known.use == KnownKey::Use::refused) {
      if (value.empty()) return;
      settings_.error(key, fmt::format(", {}: {}. Remove the key, or set it to {}", kUnsafeToIgnore,
                                       known.note, known.harmless));
    } else if (known.use == KnownKey::Use::plan || known.use == KnownKey::Use::no_effect) {
      warn(key, known.note.empty() ? "has no effect here"
                                   : fmt::format("has no effect: {}", known.note));
    } else if (site_.find(key) == nullptr) {
      warn(key, "has no effect in this file; move it to yarn-site.xml");
    } else if (!value.empty()) {
      check_value(key, known.use, value);
    }
  }

  void check_value(const std::string& key, KnownKey::Use kind, const std::string& value) {
    using Use = KnownKey::Use;
    if (kind == Use::flag) settings_.flag(key);
    if (kind == Use::count) settings_.integer(key, 0);
    if (kind == Use::positive_count) settings_.integer(key, 1);
    if (kind == Use::integer) settings_.integer(key);
    if (kind == Use::fraction) settings_.decimal(key, 0, 1);
    if (kind == Use::time) settings_.duration(key);
    if (kind == Use::positive_time && settings_.duration(key) == Duration::zero())
      settings_.error(key, ", and must be above 0");
    if (kind == Use::thread_count) settings_.integer(key, 1, 64);
    if (kind == Use::log_level) settings_.word(key, {"debug", "info", "warning", "warn", "error"});
    if (kind == Use::log_format) settings_.word(key, {"text", "json"});
    if (kind == Use::address && !check_address(key, value)) return;
    if (kind == Use::amount) check_amount(key, value);
    if (kind == Use::address_blocks && !std::ranges::all_of(split_list(value), is_address_block)) {
      settings_.error(key, ", which is not a list of blocks such as 10.0.0.0/8,::1/128");
    }
    if (value.find("${") != std::string::npos)
      settings_.warn(key, ", in which a variable is not set");
  }

  bool check_address(const std::string& key, std::string_view value) {
    const size_t colon = value.rfind(':');
    if (colon == std::string_view::npos || value.ends_with(']')) return true;
    if (const auto port = parse_integer(value.substr(colon + 1)); port >= 0 && port <= 65'535)
      return true;
    settings_.error(key, value.find("${") == std::string_view::npos
                             ? ", which is not HOST:PORT"
                             : ", in which a variable is not set");
    return false;
  }

  void check_amount(const std::string& key, std::string_view value) {
    const std::string type = key.substr(std::string_view("yarn.nodemanager.resource-type.").size());
    const auto unit =
        settings_.properties().text(fmt::format("yarn.resource-types.{}.units", type));
    try {
      parse_amount(value, unit && is_resource_unit(*unit) ? *unit : "Pi");
    } catch (const InputError& error) {
      settings_.error(key, fmt::format(": {}", error.what()));
    }
  }

  void audit_queue_key(const std::string& key) {
    if (!settings_.findings().takes_more_warnings()) return;
    if (tree_ == nullptr)
      return warn(key, "has no effect: the CapacityScheduler's queues are not in use");
    const std::string_view rest = std::string_view(key).substr(kCapacityPrefix.size());
    const QueueSpec& queue = (*tree_)[deepest_ancestor(*tree_, rest)];
    std::string_view ending = rest.substr(queue.path.size() + 1);
    while (ending.starts_with("*.")) ending.remove_prefix(2);
    const KnownKey* known = find_known_key(known_queue_keys(), ending);
    if (known != nullptr && known->pattern.ends_with("template.*")) {
      ending.remove_prefix(known->pattern.size() - 1);
      if (find_known_key(known_queue_keys(), ending) == nullptr) known = nullptr;
    } else if (known == nullptr && names_unlisted_queue(ending)) {
      return warn(
          key, fmt::format("has no effect: {}queues does not list {}", queue_key_prefix(queue.path),
                           ending.substr(0, ending.find('.'))));
    }
    if (known != nullptr) return audit_known(key, *known);
    if (ending.starts_with("accessible-node-labels.")) ending.remove_prefix(ending.rfind('.') + 1);
    auto nearest = nearest_spelling(ending, queue_patterns_);
    if (nearest) nearest->insert(0, key, 0, key.size() - ending.size());
    warn_unknown(key, nearest);
  }

  static bool names_unlisted_queue(std::string_view ending) {
    for (size_t depth = 0; depth < kMaxQueueDepth && ending.find('.') != std::string_view::npos;
         ++depth) {
      if (depth == 0 && starts_queue_key(ending.substr(0, ending.find('.')))) return false;
      ending.remove_prefix(ending.find('.') + 1);
      if (find_known_key(known_queue_keys(), ending) != nullptr) return true;
    }
    return false;
  }

  Settings& settings_;
  const Properties& site_;
  const QueueTree* tree_;
  const std::vector<std::string_view> patterns_ = patterns_of(known_keys());
  const std::vector<std::string_view> queue_patterns_ = patterns_of(known_queue_keys());
};

}  // namespace

void audit_keys(Settings& settings, const Properties& site, const QueueTree* capacity_tree) {
  KeyAudit audit(settings, site, capacity_tree);
  for (const auto& [key, property] : settings.properties().entries()) {
    if (!property.value.empty() && !settings.was_read(property)) audit.audit(key);
  }
}

}  // namespace heddle
