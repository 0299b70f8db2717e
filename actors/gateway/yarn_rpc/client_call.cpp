#include "actors/gateway/yarn_rpc/client_call.h"

#include <fmt/core.h>

namespace heddle::hadoop {

std::string_view error_class_of(wire::Refusal::Reader refusal) {
  if (refusal.getRetriable()) return errors::kRetriable;
  switch (refusal.getKind()) {
    case wire::RefusalKind::NO_SUCH_APPLICATION:
      return errors::kApplicationNotFound;
    case wire::RefusalKind::INVALID_RESOURCES:
      return errors::kInvalidResourceRequest;
    case wire::RefusalKind::INVALID_LABEL:
      return errors::kInvalidLabel;
    case wire::RefusalKind::NO_SUCH_ATTEMPT:
      return errors::kAttemptNotFound;
    case wire::RefusalKind::NOT_REGISTERED:
      return errors::kMasterNotRegistered;
    case wire::RefusalKind::OUT_OF_TURN:
      return errors::kInvalidMasterRequest;
    default:
      return errors::kYarn;  // YARN wraps what its ACLs forbid in one of these, too.
  }
}

Message unless_refused(const Message& answer) {
  if (answer.type() == kType<wire::Reply> && answer.as<wire::Reply>().isRefusal()) {
    const auto refusal = answer.as<wire::Reply>().getRefusal();
    refuse(error_class_of(refusal), view(refusal.getMessage()));
  }
  return answer;
}

kj::Promise<Message> ClientCall::ask(const Message& request) const {
  return manager.ask(timer, caller, request).then([](const Message& answer) {
    return unless_refused(answer);
  });
}

Handler client_method(ManagerCalls& manager, ClientAnswer answer) {
  return [&manager, answer = std::move(answer)](const Call& call) {
    return manager.authorize(call.timer, call.caller)
        .then([&manager, answer, call, request = std::string(call.request)](Principal caller) {
          // Handlers' continuations refer to it.
          auto client = kj::heap(ClientCall{manager, call.timer, std::move(caller)});
          auto reply = answer(*client, {call.caller, request, call.timer});
          return reply.attach(kj::mv(client));
        });
  };
}

Methods absent_methods(std::initializer_list<const char*> names) {
  Methods methods;
  for (const char* name : names) {
    methods[name] = [name](const Call&) -> kj::Promise<std::string> {
      return remote_failure(
          errors::kYarn,
          fmt::format("Heddle has no method {}; docs/reference/yarn-compatibility.md lists "
                      "those that it has",
                      name));
    };
  }
  return methods;
}

Message nodes_request() {
  return Message::make<wire::Request>([](auto request) { request.setNodes(); });
}

}  // namespace heddle::hadoop
