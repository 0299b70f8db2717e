#include "actors/agent/reporter.h"

#include "actors/agent/container_record.h"
#include "actors/runtime/wire_values.h"
#include "policies/model/ids.h"
#include "policies/model/scheduling.h"

namespace heddle {
namespace {

constexpr Duration kSeekInterval = std::chrono::seconds(1);
constexpr uint64_t kHeartbeatsPerRepeat = 3;

}  // namespace

Reporter::Reporter(Context& context, const AgentSettings& settings, AgentContainers& containers,
                   UsageMonitor& monitor)
    : context_(context),
      settings_(settings),
      containers_(containers),
      monitor_(monitor),
      link_(ActorKind::link, settings.name) {}

template <class Builder>
void Reporter::write_health_and_usage(Builder message) {
  if (std::exchange(health_is_unreported_, false))
    message.setHealth(health_.as<wire::AgentHealth>());
  message.setHoldsLogs(holds_logs_);
  reported_usage_ = monitor_.total();
  reported_pressure_ = monitor_.under_pressure();
  auto node = message.initUsage();
  node.setMemoryMb(reported_usage_.memory_mb);
  node.setMilliVcores(reported_usage_.milli_vcores);
  node.setUnderPressure(reported_pressure_);
  if (!over_allocated_) return;
  const auto peaks = monitor_.take_unreported_peaks();
  auto list = message.initContainerUsage(peaks.size());
  for (unsigned i = 0; i < peaks.size(); ++i) {
    list[i].setContainer(peaks[i].first.value);
    list[i].setMemoryMb(peaks[i].second.memory_mb);
    list[i].setMilliVcores(peaks[i].second.milli_vcores);
  }
}

void Reporter::register_with(wire::Welcome::Reader welcome, uint64_t instance) {
  state_ = State::registered;
  nonce_ = welcome.getNonce();
  sequence_ = 0;
  registered_capacity_ = settings_.capacity;
  heartbeat_ = Duration(std::max<int64_t>(0, welcome.getHeartbeatMicros()));
  over_allocated_ = welcome.getOverAllocated();
  next_heartbeat_ = context_.now() + heartbeat_;
  containers_.take_unreported();
  monitor_.report_all_again();
  health_is_unreported_ = static_cast<bool>(health_);
  send(Message::make<wire::Register>([&](wire::Register::Builder out) {
    out.setNonce(nonce_);
    out.setInstance(instance);
    to_wire(settings_.capacity, out.initCapacity(settings_.capacity.size()));
    out.setLabel(settings_.label);
    out.setHttpAddress(settings_.http_address);
    out.setVersion(settings_.version);
    to_wire(offers_, out.initOffers(offers_.size()));
    to_wire(notices_, out.initNotices(notices_.size()));
    auto statuses = out.initContainers(containers_.records().size());
    for (unsigned i = 0; const auto& [id, record] : containers_.records()) {
      to_wire(record, statuses[i++]);
    }
    auto applications = out.initApplications(containers_.applications().size());
    for (unsigned i = 0; const ApplicationId application : containers_.applications()) {
      to_wire(application, applications[i++]);
    }
    write_health_and_usage(out);
  }));
}

void Reporter::seek_welcome(Duration first_after) {
  state_ = State::seeking;
  next_heartbeat_ = context_.now() + first_after;
}

void Reporter::take_health(const Message& health) {
  const auto reported_at = [](const Message& each) {
    return each.as<wire::AgentHealth>().getReportedAt();
  };
  if (health_ && reported_at(health) <= reported_at(health_)) return;
  health_ = health;
  health_is_unreported_ = true;
}

void Reporter::take_offer(wire::MachineOffer::Reader offer) {
  std::vector<std::string> offers;
  for (const auto service : offer.getServices()) offers.emplace_back(view(service.getName()));
  if (offer.getRunsImages()) offers.emplace_back(kImages);
  const std::vector<std::string> notices = from_wire(offer.getNotices());
  if (registered() &&
      (offers != offers_ || notices != notices_ || settings_.capacity != registered_capacity_))
    seek_welcome(Duration::zero());
  offers_ = std::move(offers);
  notices_ = notices;
  holds_logs_ = offer.getHoldsLogs();
}

std::string_view Reporter::health_report() const {
  return health_ ? view(health_.as<wire::AgentHealth>().getReport()) : "";
}

bool Reporter::has_changes() const {
  return containers_.has_unreported() || health_is_unreported_ ||
         reported_pressure_ != monitor_.under_pressure() ||
         (over_allocated_ && monitor_.has_unreported_peaks()) ||
         (heartbeat_ == Duration::zero() && reported_usage_ != monitor_.total());
}

std::optional<Time> Reporter::next_due() const {
  if (state_ == State::silent) return std::nullopt;
  if (state_ == State::seeking) return next_heartbeat_;
  if (has_changes()) return context_.now();
  if (heartbeat_ == Duration::zero()) return std::nullopt;
  return next_heartbeat_;
}

void Reporter::send_if_due() {
  const std::optional<Time> due = next_due();
  const Time now = context_.now();
  if (!due || now < *due) return;
  if (state_ == State::seeking) {
    next_heartbeat_ = now + kSeekInterval;
    return send(Message::make<wire::Report>());
  }
  if (heartbeat_ > Duration::zero() && now >= next_heartbeat_) {
    next_heartbeat_ = now + heartbeat_;
    if (++heartbeats_ % kHeartbeatsPerRepeat == 0) {
      for (const ContainerId id : containers_.finished()) containers_.report_again(id);
    }
  }
  send_report();
}

void Reporter::send_report() {
  const std::vector<ContainerRecord> changed = containers_.take_unreported();
  send(Message::make<wire::Report>([&](wire::Report::Builder report) {
    report.setNonce(nonce_);
    report.setSequence(++sequence_);
    auto statuses = report.initContainers(changed.size());
    for (unsigned i = 0; i < changed.size(); ++i) to_wire(changed[i], statuses[i]);
    write_health_and_usage(report);
    if (const Message idle = std::exchange(idle_applications_, {})) {
      report.setIdleApplications(idle.as<wire::IdleApplications>().getApplications());
    }
  }));
}

}  // namespace heddle
