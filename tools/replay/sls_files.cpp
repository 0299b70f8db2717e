#include "tools/replay/sls_files.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "policies/model/input_error.h"
#include "policies/model/resource_text.h"
#include "policies/model/setting_text.h"
#include "tools/cli/json_output.h"

namespace heddle {
namespace {

constexpr int64_t kMostSlsMillis = kMostTraceSeconds * 1000;
constexpr int kDeepestSlsNesting = 16;
// job.count lets a few bytes stand for any number of these.
constexpr size_t kMostCopiedGroups = 1'000'000;

// One JSON object, and where it is.
class SlsEntry {
 public:
  SlsEntry(const Json& object, std::string place) : object_(object), place_(std::move(place)) {
    if (!object.is_object()) refuse("it is not a JSON object");
  }

  bool has(const char* key) const { return object_.contains(key) && !object_[key].is_null(); }

  std::optional<std::string> text(const char* key) const {
    if (!has(key)) return std::nullopt;
    const Json& value = object_[key];
    if (value.is_structured()) refuse(fmt::format("{} is a list or an object", in_quotes(key)));
    std::string written = value.is_string() ? value.get<std::string>() : value.dump();
    if (written.size() > kMostTraceNameBytes) {
      refuse(fmt::format("{} is longer than {} bytes", in_quotes(key), kMostTraceNameBytes));
    }
    return std::string(trimmed(written));
  }

  // SLS takes a number in quotes too.
  std::optional<int64_t> whole(const char* key, int64_t most) const {
    std::optional<std::string> written = text(key);
    if (!written) return std::nullopt;
    if (written->ends_with(".0")) written->resize(written->size() - 2);
    const auto number = parse_integer(*written);
    if (!number || *number < 0 || *number > most) {
      refuse(fmt::format("{} is {}, which is not a whole number from 0 to {}",
                         is_type_name(key) ? key : in_quotes(key), in_quotes(*written), most));
    }
    return number;
  }

  std::optional<Duration> millis(const char* key) const {
    const auto number = whole(key, kMostSlsMillis);
    if (!number) return std::nullopt;
    return std::chrono::milliseconds(*number);
  }

  // As in SLS, 0 counts as 1.
  size_t count(const char* key) const {
    return static_cast<size_t>(
        std::max<int64_t>(whole(key, kMostSimulatedContainers).value_or(1), 1));
  }

  // Every number under `prefix` that has no other meaning is an amount of a resource type.
  NamedResources resources(NamedResources amounts, std::string_view prefix,
                           std::initializer_list<std::string_view> others) const {
    for (const auto& [key, value] : object_.get_ref<const Json::object_t&>()) {
      if (!key.starts_with(prefix) || value.is_null()) continue;
      const std::string type = canonical_type_name(std::string_view(key).substr(prefix.size()));
      if (std::ranges::find(others, type) != others.end()) continue;
      const auto known = std::ranges::find(amounts, type, &NamedAmount::type);
      if (known != amounts.end()) {
        known->amount = whole(key.c_str(), kMostTraceAmount).value_or(0);
      } else if (value.is_number() ||
                 (value.is_string() && parse_integer(value.get_ref<const std::string&>()))) {
        amounts.push_back({type, whole(key.c_str(), kMostTraceAmount).value_or(0)});
      }
      if (amounts.size() > kMaxResourceTypes || type.size() > kMostTraceNameBytes) {
        refuse(fmt::format(
            "{} is read as a resource type; there can be {} of those, with names of up to {} bytes",
            in_quotes(key), kMaxResourceTypes, kMostTraceNameBytes));
      }
    }
    return amounts;
  }

  std::vector<SlsEntry> list(const char* key, std::string_view what) const {
    if (!object_[key].is_array()) refuse(fmt::format("{} is not a list", key));
    std::vector<SlsEntry> entries;
    for (const Json& item : object_[key]) {
      entries.emplace_back(item, fmt::format("{}, {} {}", place_, what, entries.size() + 1));
    }
    return entries;
  }

  [[noreturn]] void refuse(std::string_view why) const {
    throw InputError(fmt::format("{}: {}", place_, why));
  }

 private:
  const Json& object_;
  std::string place_;
};

// Past the string or the comment that begins at `at`, or else past that one letter.
size_t after_json_token(std::string_view text, size_t at) {
  const auto after = [&](std::string_view end) {
    const size_t found = text.find(end, at + 2);
    return found == std::string_view::npos ? text.size() : found + end.size();
  };
  if (text.substr(at, 2) == "//") return after("\n");
  if (text.substr(at, 2) == "/*") return after("*/");
  if (text[at] != '"') return at + 1;
  for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
  return std::min(at + 1, text.size());
}

// The library reads one value at a time, and does not say on which line of the file that begins.
class SlsObjects {
 public:
  SlsObjects(const std::string& name, std::string_view text) : name_(name), rest_(text) {}

  // Valid until the next call.
  std::optional<SlsEntry> next() {
    constexpr std::string_view kBetweenObjects = " \t\r\n,[]";
    while (!rest_.empty() && rest_.front() != '{') {
      const size_t length = after_json_token(rest_, 0);
      const bool is_comment = rest_.front() == '/' && length > 1;
      if (!is_comment && kBetweenObjects.find(rest_.front()) == std::string_view::npos) {
        refuse(fmt::format("{} stands outside any object", in_quotes(rest_.substr(0, length))));
      }
      skip(length);
    }
    if (rest_.empty()) return std::nullopt;
    object_line_ = line_;
    const size_t length = object_length();
    try {
      object_ = Json::parse(rest_.substr(0, length), nullptr, true, true);
    } catch (const Json::parse_error& error) {
      skip(std::min(error.byte, length) - 1);
      const std::string_view words = error.what();
      refuse(fmt::format("this is not JSON: {}", words.substr(words.find(": ") + 2, 200)));
    } catch (const Json::out_of_range&) {
      refuse("a number in this object is too large");
    }
    skip(length);
    return SlsEntry(object_, fmt::format("{}, line {}", name_, object_line_));
  }

  size_t line() const { return object_line_; }

 private:
  // All that is left, if the object is never closed.
  size_t object_length() const {
    int depth = 0;
    size_t at = 0;
    do {
      if (rest_[at] == '{' || rest_[at] == '[') ++depth;
      if (rest_[at] == '}' || rest_[at] == ']') --depth;
      if (depth > kDeepestSlsNesting) {
        refuse(fmt::format("this object is nested more than {} deep", kDeepestSlsNesting));
      }
      at = after_json_token(rest_, at);
    } while (depth > 0 && at < rest_.size());
    return at;
  }

  void skip(size_t length) {
    line_ += static_cast<size_t>(std::ranges::count(rest_.substr(0, length), '\n'));
    rest_.remove_prefix(length);
  }

  [[noreturn]] void refuse(std::string_view why) const {
    throw InputError(fmt::format("{}, line {}: {}", name_, line_, why));
  }

  const std::string& name_;
  std::string_view rest_;
  size_t line_ = 1;
  size_t object_line_ = 1;
  Json object_;
};

Duration duration_of_sls_task(const SlsEntry& task) {
  for (const char* key : {"container.duration.ms", "duration.ms"}) {
    if (const auto stated = task.millis(key)) return *stated;
  }
  const auto start = task.millis("container.start.ms");
  const auto end = task.millis("container.end.ms");
  if (!start || !end) {
    task.refuse("it needs container.duration.ms, or container.start.ms and container.end.ms");
  }
  if (*end < *start) task.refuse("container.end.ms is before container.start.ms");
  return *end - *start;
}

TraceGroup group_of_sls_task(const SlsEntry& task, Duration job_start) {
  TraceGroup group{
      .submit = job_start + task.millis("container.request.delay").value_or(Duration{}),
      .count = static_cast<uint32_t>(task.count("count")),
      .duration = duration_of_sls_task(task),
      .resources = task.resources({{std::string(kMemoryName), 1024}, {std::string(kVcoresName), 1}},
                                  "container.",
                                  {"host", "start.ms", "end.ms", "duration.ms", "priority", "type",
                                   "execution.type", "allocation.id", "request.delay"})};
  group.used_memory_mb = amount_of(group.resources, kMemoryName);
  group.used_milli_vcores = amount_of(group.resources, kVcoresName) * 1000;
  return group;
}

TraceApplication application_of_sls_job(const SlsEntry& job, size_t line) {
  if (!job.has("job.tasks")) {
    job.refuse(job.has("nodes")
                   ? "this lists nodes; give the file as --node-file"
                   : "there is no job.tasks, so this is no job of SLS's; Hadoop's rumen2sls.sh "
                     "converts a Rumen trace");
  }
  const auto start = job.millis("job.start.ms");
  if (!start) job.refuse("there is no job.start.ms");
  TraceApplication application{.name = job.text("job.id").value_or(fmt::format("job-{}", line)),
                               .user = job.text("job.user").value_or("default"),
                               .queue = job.text("job.queue.name").value_or("")};
  if (application.user.empty()) job.refuse("job.user is empty");
  const std::string label = job.text("job.label.expression").value_or("");
  const bool has_phases = job.text("am.type").value_or("mapreduce") == "mapreduce";
  std::vector<size_t> reduces;
  Duration maps_end = *start;
  for (const SlsEntry& task : job.list("job.tasks", "task")) {
    TraceGroup& group = application.groups.emplace_back(group_of_sls_task(task, *start));
    group.line = line;
    group.label = label;
    if (has_phases && task.text("container.type") == "reduce") {
      reduces.push_back(application.groups.size() - 1);
    } else {
      maps_end = std::max(maps_end, group.submit + group.duration);
    }
  }
  if (application.groups.empty()) job.refuse("job.tasks is empty");
  // A trace has times and no dependencies, so reduces come when the maps can first have ended.
  for (const size_t reduce : reduces) {
    application.groups[reduce].submit = std::max(application.groups[reduce].submit, maps_end);
  }
  application.submit =
      std::ranges::min_element(application.groups, {}, &TraceGroup::submit)->submit;
  return application;
}

// "gpu(exclusive=false), ssd"
std::string label_of_sls_node(const SlsEntry& node, std::set<std::string>& remarks) {
  const std::vector<std::string> labels = split_list(node.text("labels").value_or(""));
  if (labels.empty()) return "";
  const std::string& first = labels.front();
  std::string label(trimmed(std::string_view(first).substr(0, first.find('('))));
  if (labels.size() > 1) {
    remarks.insert("a node can have one label, so those that list several have their first");
  }
  if (lower_case(first).find("false", first.find('(')) != std::string::npos) {
    remarks.insert("exclusive=false is not read; the configuration says which labels are shared");
  }
  return label;
}

}  // namespace

bool is_sls_file(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('[')) text = trimmed(text.substr(1));
  return text.starts_with('{') || text.starts_with("//") || text.starts_with("/*");
}

Trace parse_sls_jobs(const std::string& name, std::string_view text) {
  Trace trace{name};
  size_t containers = 0;
  size_t copied_groups = 0;
  SlsObjects objects(name, text);
  while (const auto job = objects.next()) {
    if (job->has("num.nodes") && !job->has("job.tasks")) continue;
    const TraceApplication application = application_of_sls_job(*job, objects.line());
    const size_t copies = job->count("job.count");
    for (const TraceGroup& group : application.groups) {
      if ((containers += copies * group.count) <= kMostSimulatedContainers) continue;
      job->refuse(
          fmt::format("the trace passes the limit of {} containers", kMostSimulatedContainers));
    }
    if ((copied_groups += (copies - 1) * application.groups.size()) > kMostCopiedGroups) {
      job->refuse(fmt::format("job.count passes the limit of {} copied entries of job.tasks",
                              kMostCopiedGroups));
    }
    trace.applications.insert(trace.applications.end(), copies, application);
  }
  if (trace.applications.empty()) throw InputError(fmt::format("{} lists no job", name));
  return trace;
}

NodeFile parse_sls_nodes(const std::string& name, std::string_view text,
                         const NamedResources& unstated) {
  NamedResources usual = unstated;
  for (const auto& [type, amount] : {std::pair(kMemoryName, 10240), {kVcoresName, 10}}) {
    if (std::ranges::find(usual, type, &NamedAmount::type) != usual.end()) continue;
    usual.push_back({std::string(type), amount});
  }
  NodeFile file;
  std::set<std::string> names;
  std::set<std::string> remarks;
  SlsObjects objects(name, text);
  while (const auto rack = objects.next()) {
    if (!rack->has("nodes")) rack->refuse("there is no list of nodes, so this is no rack of SLS's");
    const std::string rack_name = rack->text("rack").value_or("default-rack");
    for (const SlsEntry& node : rack->list("nodes", "node")) {
      if (file.nodes.size() == kMostSimulatedNodes) {
        node.refuse(fmt::format("the file passes the limit of {} nodes", kMostSimulatedNodes));
      }
      // Two racks may each have a node of one name.
      const std::string host = node.text("node").value_or("");
      const std::string node_name = simulated_node_name(
          host.empty() ? host : fmt::format("{}.{}", host, rack_name), file.nodes.size() + 1);
      if (!names.insert(node_name).second) {
        node.refuse(fmt::format("node {} is listed twice", in_quotes(host)));
      }
      file.nodes.push_back({node_name, node.resources(usual, "", {"node", "labels"}),
                            label_of_sls_node(node, remarks)});
    }
  }
  for (const std::string& remark : remarks) file.warnings.push_back(name + ": " + remark);
  return file;
}

}  // namespace heddle
