#pragma once

#include <string>
#include <utility>
#include <vector>

#include "actors/runtime/actor.h"
#include "actors/runtime/alarm.h"
#include "actors/runtime/resender.h"
#include "messages/internal/manager.capnp.h"
#include "messages/message.h"
#include "policies/model/ids.h"

namespace heddle {

struct StoreWork {
  std::vector<std::pair<std::string, Message>> puts;
  std::vector<std::string> erases;  // Prefixes, as are the reads.
  std::vector<std::string> reads;
  std::optional<ApplicationId> settles;
};

// An actor's one request in flight to the store, repeated until it succeeds.
class StoreClient {
 public:
  StoreClient(Context& context, Alarm& alarm);

  bool idle() const { return resender_.idle(); }
  void send(const StoreWork& work);
  // Whether the reply is to the request in flight, and so not late or repeated.
  bool answers(wire::StoreReply::Reader reply) const;
  // True, and idle again, if it answers that request with success.
  bool take(wire::StoreReply::Reader reply);
  void tick() { resender_.tick(); }

 private:
  Resender resender_;
  uint64_t token_;
};

template <class Record>
Message record_in(wire::StoreEntry::Reader entry) {
  return Message::from_bytes(kType<Record>, {entry.getValue().begin(), entry.getValue().size()});
}

template <class Record>
std::vector<Message> records_under(capnp::List<wire::StoreEntry>::Reader entries,
                                   std::string_view prefix) {
  std::vector<Message> records;
  for (const auto entry : entries) {
    if (view(entry.getKey()).starts_with(prefix)) records.push_back(record_in<Record>(entry));
  }
  return records;
}

}  // namespace heddle
