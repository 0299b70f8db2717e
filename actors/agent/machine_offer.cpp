#include "actors/agent/machine_offer.h"

#include <utility>

#include "actors/runtime/wire_values.h"
#include "messages/internal/machine.capnp.h"

namespace heddle {
namespace {

constexpr Duration kOfferRepeatInterval = std::chrono::seconds(5);
constexpr size_t kMostNoticeBytes = 1024;

}  // namespace

void MachineOffer::start() {
  tell_agent();
  loop_.after(kOfferRepeatInterval, [this] { start(); });
}

void MachineOffer::tell_agent() const {
  tell_agent_(Message::make<wire::MachineOffer>([&](wire::MachineOffer::Builder out) {
    out.setVersion(version_);
    out.setHoldsLogs(holds_logs_);
    out.setRunsImages(runs_images_);
    auto services = out.initServices(services_.size());
    for (unsigned i = 0; const auto& [name, metadata] : services_) {
      services[i].setName(name);
      services[i++].setMetadata(kj::arrayPtr(metadata.data(), metadata.size()).asBytes());
    }
    if (gpus_) out.setGpus(kj::arrayPtr(gpus_->data(), gpus_->size()));
    auto notices = out.initNotices(notices_.size());
    for (unsigned i = 0; const auto& [topic, sentence] : notices_) notices.set(i++, sentence);
  }));
}

void MachineOffer::set_services(Services services) {
  if (std::exchange(services_, std::move(services)) != services_) changed();
}

void MachineOffer::set_gpus(std::vector<uint32_t> sound) {
  if (std::exchange(gpus_, std::move(sound)) != gpus_) changed();
}

void MachineOffer::set_holds_logs(bool holds) {
  if (std::exchange(holds_logs_, holds) != holds) changed();
}

void MachineOffer::set_notice(const std::string& topic, const std::string& sentence) {
  if (sentence.empty()) {
    if (notices_.erase(topic) > 0) changed();
    return;
  }
  const std::string text = as_utf8_text(sentence.substr(0, kMostNoticeBytes));
  if (std::exchange(notices_[topic], text) == text) return;
  log_(LogLevel::warning, as_utf8_text(sentence));
  changed();
}

void MachineOffer::changed() {
  ++version_;
  tell_agent();
}

}  // namespace heddle
