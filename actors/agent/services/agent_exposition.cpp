#include "actors/agent/services/agent_exposition.h"

#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <array>

#include "actors/runtime/wire_values.h"
#include "messages/internal/agent_status.capnp.h"
#include "policies/model/time.h"

namespace heddle {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;

// Series go to the family that was declared last.
class AgentFamilies {
 public:
  AgentFamilies& gauge(const char* name, const char* help) {
    all_.push_back({name, help, prometheus::MetricType::Gauge, {}});
    return *this;
  }
  AgentFamilies& counter(const char* name, const char* help) {
    all_.push_back({name, help, prometheus::MetricType::Counter, {}});
    return *this;
  }

  AgentFamilies& add(double value, Labels labels = {}) {
    auto& series = all_.back().metric.emplace_back();
    series.label = std::move(labels);
    series.gauge.value = series.counter.value = value;
    return *this;
  }

  AgentFamilies& add_amount(std::string_view type, double amount, Labels labels = {}) {
    const bool memory = type == kMemoryName;
    labels.push_back({"resource", memory ? "memory" : std::string(type)});
    labels.push_back({"unit", memory ? "byte" : type == kVcoresName ? "core" : "integer"});
    return add(memory ? amount * (1 << 20) : amount, std::move(labels));
  }

  std::vector<prometheus::MetricFamily> take() { return std::move(all_); }

 private:
  std::vector<prometheus::MetricFamily> all_;
};

Labels labels_of(const Gpu& gpu) {
  return {{"gpu", std::to_string(gpu.minor)}, {"uuid", as_utf8_text(gpu.uuid)}};
}

// Every metric that an agent exports is declared in this file. A name is a promise: add, but never
// rename.

void add_resources(AgentFamilies& out, wire::AgentStatus::Reader status) {
  const NamedResources capacity = from_wire(status.getCapacity());
  const std::array loads{std::pair("guaranteed", status.getGuaranteed()),
                         std::pair("opportunistic", status.getOpportunistic())};
  out.gauge("heddle_agent_containers", "Containers on the node.");
  for (const auto& [type, load] : loads) {
    out.add(load.getStarting(), {{"execution_type", type}, {"state", "starting"}});
    out.add(load.getRunning(), {{"execution_type", type}, {"state", "running"}});
  }
  out.gauge("heddle_agent_capacity", "The node's declared size.");
  for (const auto& [resource, amount] : capacity) out.add_amount(resource, amount);
  out.gauge("heddle_agent_allocated", "Resources that the node's containers were granted.");
  for (const auto& [type, load] : loads) {
    const NamedResources held = from_wire(load.getAllocated());
    for (const auto& [resource, amount] : capacity) {
      out.add_amount(resource, amount_of(held, resource), {{"execution_type", type}});
    }
  }
  out.gauge("heddle_agent_measured", "The sum of the containers' recent peaks.")
      .add_amount(kMemoryName, status.getUsage().getMemoryMb())
      .add_amount(kVcoresName, status.getUsage().getMilliVcores() / 1000.0);
  out.gauge("heddle_agent_memory_pressure", "1 while the machine is short of memory, else 0.")
      .add(status.getUsage().getUnderPressure() ? 1 : 0);
}

void add_life(AgentFamilies& out, wire::AgentStatus::Reader status) {
  out.gauge("heddle_agent_registered", "1 while it has a link to a manager and has registered.")
      .add(status.getRegistered() ? 1 : 0);
  out.counter("heddle_agent_registrations_total", "Times that it has registered with a manager.")
      .add(status.getRegistrations());
  out.gauge("heddle_agent_healthy", "0 while its disks or a health script keep work off the node.")
      .add(status.getHealthReport().size() == 0 ? 1 : 0);
  out.counter("heddle_agent_containers_started_total", "Containers whose program started.")
      .add(status.getStarted());
  out.counter("heddle_agent_containers_ended_total", "Containers that ended, started or not.");
  for (const auto ended : status.getEnded()) {
    out.add(ended.getCount(), {{"outcome", ended.getOutcome()}});
  }
}

void add_machine(AgentFamilies& out, const MachineMetrics& machine) {
  out.gauge("heddle_agent_folders", "Folders in local-dirs and log-dirs, by their last check.")
      .add(machine.local_folders.good, {{"kind", "local"}, {"state", "good"}})
      .add(machine.local_folders.bad, {{"kind", "local"}, {"state", "bad"}})
      .add(machine.log_folders.good, {{"kind", "log"}, {"state", "good"}})
      .add(machine.log_folders.bad, {{"kind", "log"}, {"state", "bad"}});
  out.gauge("heddle_agent_downloads_in_progress", "Resources that are being localized.")
      .add(machine.downloads_in_progress);
  out.counter("heddle_agent_downloads_total", "Resources that were localized, or failed to be.")
      .add(machine.downloads_succeeded, {{"outcome", "succeeded"}})
      .add(machine.downloads_failed, {{"outcome", "failed"}});
  out.counter("heddle_agent_download_bytes_total", "What localized resources took of the disks.")
      .add(machine.download_bytes);
  out.counter("heddle_agent_download_seconds_total", "Time that those downloads took, added up.")
      .add(to_seconds(Duration(machine.download_micros.load())));
  out.counter("heddle_agent_cache_hits_total", "Resources that a container found in the cache.")
      .add(machine.cache_hits);
  out.gauge("heddle_agent_cache_size_bytes", "What the cache of resources takes of the disks.")
      .add(machine.cache_bytes);
}

void add_hadoop(AgentFamilies& out, const MachineMetrics& machine) {
  out.counter("heddle_agent_bridge_starts_total", "Times that the bridge's JVM has started.")
      .add(machine.bridge_starts);
  out.gauge("heddle_agent_services", "The auxiliary services that are configured.")
      .add(machine.services_running, {{"state", "running"}})
      .add(machine.services_failed, {{"state", "failed"}});
  out.counter("heddle_agent_log_uploads_total",
              "Uploads of an application's logs. A failed one is repeated, until it is abandoned.")
      .add(machine.uploads_succeeded, {{"outcome", "succeeded"}})
      .add(machine.uploads_failed, {{"outcome", "failed"}})
      .add(machine.uploads_abandoned, {{"outcome", "abandoned"}});
  out.gauge("heddle_agent_log_uploads_pending",
            "Ended applications whose logs are yet to be uploaded.")
      .add(machine.uploads_pending);
}

void add_gpus(AgentFamilies& out, const std::vector<Gpu>& gpus) {
  const auto add_each = [&](std::optional<int64_t> Gpu::* figure, double unit) {
    for (const Gpu& gpu : gpus) {
      if (const auto value = gpu.*figure) out.add(unit * *value, labels_of(gpu));
    }
  };
  out.gauge("heddle_agent_gpu_healthy", "0 while the GPU gets no work.");
  for (const Gpu& gpu : gpus) out.add(gpu.fault.empty() ? 1 : 0, labels_of(gpu));
  out.gauge("heddle_agent_gpu_utilization_ratio",
            "The share of recent time in which it ran a kernel.");
  add_each(&Gpu::busy_percent, 0.01);
  out.gauge("heddle_agent_gpu_memory_used_bytes", "What is in use of its memory.");
  add_each(&Gpu::used_mb, 1 << 20);
  out.gauge("heddle_agent_gpu_memory_size_bytes", "The size of its memory.");
  add_each(&Gpu::total_mb, 1 << 20);
}

class AgentCollector final : public prometheus::Collectable {
 public:
  AgentCollector(const std::string& version, const MachineMetrics& machine, const Message& status)
      : version_(version), machine_(machine), status_(status) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    AgentFamilies out;
    out.gauge("heddle_agent_build_info", "Always 1.").add(1, {{"version", version_}});
    out.gauge("heddle_agent_up", "1, or 0 if its actor did not answer and this scrape is partial.")
        .add(status_ ? 1 : 0);
    if (status_) {
      add_life(out, status_.as<wire::AgentStatus>());
      add_resources(out, status_.as<wire::AgentStatus>());
    }
    add_machine(out, machine_);
    add_hadoop(out, machine_);
    if (const auto gpus = machine_.gpus.lockShared(); !gpus->empty()) add_gpus(out, *gpus);
    return out.take();
  }

 private:
  const std::string& version_;
  const MachineMetrics& machine_;
  const Message& status_;
};

}  // namespace

std::string agent_exposition(const std::string& version, const MachineMetrics& machine,
                             const Message& status) {
  return prometheus::TextSerializer().Serialize(AgentCollector(version, machine, status).Collect());
}

}  // namespace heddle
