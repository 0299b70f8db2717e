#include "policies/admission/queue_mapping.h"

#include <fmt/format.h>

#include "policies/model/dynamic_queues.h"
#include "policies/model/input_error.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

// A period would start another level of the tree.
std::string as_queue_name(std::string_view name) {
  std::string cleaned;
  for (const char letter : trimmed(name)) cleaned += letter == '.' ? "_dot_" : std::string{letter};
  return cleaned;
}

std::string suggest_leaves(const QueueTree& tree, std::string_view name) {
  constexpr size_t kMostListed = 12;
  std::vector<std::string_view> paths;
  std::vector<std::string_view> spellings;
  for (const QueueSpec& queue : tree) {
    if (!queue.leaf || queue.state == QueueState::draining) continue;
    paths.emplace_back(queue.path);
    spellings.push_back(name.starts_with("root.") ? queue.path : queue.name());
  }
  if (paths.empty()) return "no leaf queue exists yet";
  const auto nearest = nearest_spelling(name, spellings);
  const size_t unlisted = paths.size() - std::min(paths.size(), kMostListed);
  paths.resize(paths.size() - unlisted);
  return fmt::format(
      "{}the queues are {}{}", nearest ? "did you mean " + *nearest + "? If not, " : "",
      fmt::join(paths, ", "), unlisted > 0 ? fmt::format(" and {} more", unlisted) : "");
}

// Where one rule would put the application: a leaf's path, or why there is none.
struct Destination {
  std::string path;
  std::string obstacle;
  bool is_parent = false;
};

class QueueChooser {
 public:
  QueueChooser(const QueuePlan& plan, const QueueTree& tree, const Submitter& submitter)
      : plan_(plan),
        tree_(tree),
        user_(plan.access.with_static_groups(submitter.user)),
        application_(submitter.application_name),
        // Hadoop's clients send "default" when no queue was named.
        specified_(trimmed(submitter.queue) == "default" ? "" : trimmed(submitter.queue)) {}

  std::string choose() {
    if (specified_.empty() || plan_.admission.mappings_override) {
      size_t number = 0;
      for (const MappingRule& rule : plan_.admission.mappings) {
        if (const auto path = apply(rule, ++number)) return *path;
      }
    }
    if (is_fair()) throw rejection("no placement rule has a queue for it");
    const std::string name = specified_.empty() ? "default" : specified_;
    const Destination destination = locate(name, {});
    if (!destination.path.empty()) return destination.path;
    throw InputError(fmt::format("{}; {}", destination.obstacle, suggest_leaves(tree_, name)));
  }

 private:
  bool is_fair() const { return plan_.dialect == Dialect::fair; }

  std::optional<std::string> apply(const MappingRule& rule, size_t number) {
    if (!matches(rule)) return std::nullopt;
    if (rule.action == MappingRule::Action::set_default) {
      default_queue_ = expand(rule.target).value_or(default_queue_);
      return std::nullopt;
    }
    if (rule.action == MappingRule::Action::place) {
      if (const auto name = expand(rule.target)) {
        if (const auto path = try_queue(*name, rule)) return path;
      }
      if (rule.fallback == MappingRule::Fallback::skip) return std::nullopt;
      if (rule.fallback == MappingRule::Fallback::place_default) {
        if (const auto path = try_queue(default_queue_, {.create = false})) return path;
      }
    }
    throw rejection(fmt::format("rule {} of the {} rejects it", number,
                                is_fair() ? "queuePlacementPolicy" : "queue mappings"));
  }

  InputError rejection(std::string_view cause) const {
    std::string text = fmt::format("user {}'s application has no queue: {}", user_.name, cause);
    if (!obstacle_.empty()) text += fmt::format(" ({})", obstacle_);
    if (!specified_.empty()) text += "; " + suggest_leaves(tree_, specified_);
    return InputError{text};
  }

  bool matches(const MappingRule& rule) const {
    switch (rule.match) {
      case MappingRule::Match::all:
        return true;
      case MappingRule::Match::user:
        return rule.matched_name == user_.name || rule.matched_name == as_queue_name(user_.name);
      case MappingRule::Match::group:
        return std::ranges::find(user_.groups, rule.matched_name) != user_.groups.end();
      case MappingRule::Match::application:
        return rule.matched_name == application_;
    }
    return false;
  }

  // Absent if a variable in the target has no value.
  std::optional<std::string> expand(std::string_view target) const {
    std::string path;
    for (const std::string& part : split_list(target, '.')) {
      const std::string value = value_of(part, path);
      if (value.empty()) return std::nullopt;
      path += (path.empty() ? "" : ".") + value;
    }
    return path;
  }

  std::string value_of(const std::string& part, const std::string& parent) const {
    if (part == "%user") return as_queue_name(user_.name);
    if (part == "%application") return application_;
    if (part == "%specified") return specified_;
    if (part == "%default") return default_queue_;
    if (part == "%primary_group") return user_.groups.empty() ? "" : as_queue_name(user_.groups[0]);
    if (part != "%secondary_group") return part;
    for (size_t group = 1; group < user_.groups.size(); ++group) {
      std::string name = as_queue_name(user_.groups[group]);
      if (parent.empty() ? !tree_.paths_named(name).empty() : exists(parent + '.' + name)) {
        return name;
      }
    }
    return "";
  }

  bool exists(std::string_view name) const {
    try {
      return is_declared(full_queue_path(plan_, tree_, name));
    } catch (const InputError&) {
      return false;
    }
  }

  // To a rule of the FairScheduler's, a queue that another rule created does not count.
  bool is_declared(std::string_view path) const {
    const auto found = tree_.find(path);
    return found && !(is_fair() && tree_[*found].dynamic);
  }

  std::optional<std::string> try_queue(std::string_view name, const MappingRule& rule) {
    Destination destination = locate(name, rule);
    if (!destination.path.empty()) return destination.path;
    if (is_fair() && destination.is_parent) throw rejection(destination.obstacle);
    if (obstacle_.empty()) obstacle_ = std::move(destination.obstacle);
    return std::nullopt;
  }

  Destination locate(std::string_view name, const MappingRule& rule) const {
    std::string path;
    try {
      path = full_queue_path(plan_, tree_, name);
    } catch (const InputError& error) {
      return {.obstacle = error.what()};
    }
    const std::string missing = fmt::format("there is no queue {}", in_quotes(name));
    const std::string parent = path.substr(0, path.rfind('.'));
    if (!is_declared(path) && (!rule.create || (!rule.create_parent && !is_declared(parent)))) {
      return {.obstacle = missing};
    }
    if (const auto found = tree_.find(path)) {
      if (tree_[*found].leaf) return {path};
      return {.obstacle = path + " is a parent queue, and applications run only in leaves",
              .is_parent = true};
    }
    const auto obstacle = creation_obstacle(tree_, path);
    if (obstacle) return {.obstacle = fmt::format("{}, and {}", missing, *obstacle)};
    return {path};
  }

  const QueuePlan& plan_;
  const QueueTree& tree_;
  const User user_;
  const std::string application_;
  const std::string specified_;
  std::string default_queue_ = "root.default";
  std::string obstacle_;  // The first that a rule met.
};

}  // namespace

std::string choose_queue(const QueuePlan& plan, const QueueTree& tree, const Submitter& submitter) {
  return QueueChooser(plan, tree, submitter).choose();
}

std::optional<size_t> find_queue(const QueueTree& tree, const std::string& name) {
  if (const auto position = tree.find(name)) return position;
  if (const auto position = tree.find("root." + name)) return position;
  const std::vector<std::string> paths = tree.paths_named(name);
  return paths.size() == 1 ? tree.find(paths.front()) : std::nullopt;
}

size_t choose_queue_for_move(const QueueTree& tree, const std::string& name) {
  const auto position = find_queue(tree, name);
  if (position && tree[*position].leaf) return *position;
  throw InputError(
      fmt::format("{} names no one leaf queue; `heddle queues` lists their paths", name));
}

}  // namespace heddle
