#include "actors/gateway/reports/report_fields.h"

#include <absl/strings/ascii.h>

#include "messages/message.h"

namespace heddle {

std::vector<std::string> names_in_capitals(capnp::EnumSchema states) {
  std::vector<std::string> names;
  for (const auto state : states.getEnumerants()) {
    names.push_back(absl::AsciiStrToUpper(state.getProto().getName().cStr()));
  }
  return names;
}

Resources dense_amounts(const ResourceTypes& types, Amounts amounts) {
  Resources resources;
  for (const auto amount : amounts) {
    if (const auto type = types.find(view(amount.getType()))) resources[*type] = amount.getAmount();
  }
  return resources;
}

std::string name_of(ApplicationId application, wire::ContainerReport::Reader container) {
  return container_name(application, {container.getId()}, attempt_of(container));
}

std::string master_name(ApplicationId application, wire::AttemptReport::Reader attempt) {
  if (attempt.getMasterContainer() == 0) return "";
  return container_name(application, {attempt.getMasterContainer()}, attempt.getNumber());
}

}  // namespace heddle
