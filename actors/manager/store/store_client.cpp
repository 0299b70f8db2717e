#include "actors/manager/store/store_client.h"

#include "actors/manager/addresses.h"
#include "actors/manager/wire_lists.h"

namespace heddle {

StoreClient::StoreClient(Context& context, Alarm& alarm)
    : resender_(context, alarm, kStore), token_(first_number_of(context)) {}

void StoreClient::send(const StoreWork& work) {
  resender_.send(Message::make<wire::StoreRequest>([&](wire::StoreRequest::Builder request) {
    request.setToken(++token_);
    fill_list(request.initPuts(work.puts.size()), work.puts, [](const auto& put, auto entry) {
      entry.setKey(put.first);
      entry.setValue({put.second.bytes().data(), put.second.bytes().size()});
    });
    to_wire(work.erases, request.initErases(work.erases.size()));
    to_wire(work.reads, request.initReads(work.reads.size()));
    if (work.settles) to_wire(*work.settles, request.initSettles());
  }));
}

bool StoreClient::answers(wire::StoreReply::Reader reply) const {
  return !idle() && reply.getToken() == token_;
}

bool StoreClient::take(wire::StoreReply::Reader reply) {
  if (!answers(reply) || reply.hasFailure()) return false;
  resender_.delivered();
  return true;
}

}  // namespace heddle
