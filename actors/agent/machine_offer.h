#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "actors/agent/machine_thread.h"
#include "actors/runtime/actor.h"
#include "messages/message.h"

namespace heddle {

// What a real machine can do beyond running programs, and what is amiss with that. It keeps the
// agent told. Use it only on the thread of `loop`.
class MachineOffer {
 public:
  using Services = std::map<std::string, std::string>;  // Each one's metadata, by its name.
  using Log = std::function<void(LogLevel, const std::string&)>;

  MachineOffer(bool runs_images, MachineThread& loop, std::function<void(Message)> tell_agent,
               Log log)
      : runs_images_(runs_images),
        loop_(loop),
        tell_agent_(std::move(tell_agent)),
        log_(std::move(log)) {}

  // Tells the agent, now and from time to time.
  void start();
  void tell_agent() const;

  const Services& services() const { return services_; }
  void set_services(Services services);
  void set_gpus(std::vector<uint32_t> sound);
  void set_holds_logs(bool holds);
  // Replaces the topic's sentence, and logs the new one. An empty one withdraws it.
  void set_notice(const std::string& topic, const std::string& sentence);

 private:
  void changed();

  const bool runs_images_;
  MachineThread& loop_;
  const std::function<void(Message)> tell_agent_;
  const Log log_;
  Services services_;
  std::optional<std::vector<uint32_t>> gpus_;
  std::map<std::string, std::string> notices_;
  bool holds_logs_ = false;
  uint64_t version_ = 1;
};

}  // namespace heddle
