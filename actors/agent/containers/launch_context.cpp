#include "actors/agent/containers/launch_context.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "actors/agent/containers/variable_names.h"
#include "messages/hadoop/credentials.h"
#include "policies/config/keys/agent_keys.h"
#include "policies/config/keys/master_keys.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

namespace pb = hadoop::pb;

constexpr int kMostLocalResources = 100'000;

std::string checked_text(const std::string& text) {
  if (text.find('\0') != std::string::npos) {
    throw std::runtime_error("The container's command, environment or resources hold a NUL byte.");
  }
  return text;
}

std::string authority_of(const pb::Url& url) {
  if (url.host().empty()) return {};
  return (url.user_info().empty() ? "" : url.user_info() + "@") + url.host() +
         (url.port() > 0 ? fmt::format(":{}", url.port()) : "");
}

bool is_place_for_link(const std::filesystem::path& link) {
  return link.is_relative() && link.has_filename() && link.filename() != "." &&
         std::find(link.begin(), link.end(), "..") == link.end();
}

LocalResource read_resource(const pb::NamedLocalResource& named) {
  using Type = LocalResource::Type;
  using Visibility = LocalResource::Visibility;
  const pb::LocalResource& given = named.resource();
  LocalResource resource{
      .link = checked_text(named.name()),
      .scheme = lower_case(checked_text(given.url().scheme())),
      .authority = checked_text(authority_of(given.url())),
      .path = checked_text(given.url().path()),
      .modified_at_ms = given.modified_at(),
      .type = given.type() == pb::LocalResource::FILE      ? Type::file
              : given.type() == pb::LocalResource::ARCHIVE ? Type::archive
                                                           : Type::pattern,
      .visibility = given.visibility() == pb::LocalResource::PUBLIC    ? Visibility::everyone
                    : given.visibility() == pb::LocalResource::PRIVATE ? Visibility::user
                                                                       : Visibility::application,
      .pattern = checked_text(given.pattern())};
  while (resource.path.ends_with('/')) resource.path.pop_back();

  const auto refuse = [&](std::string_view fault) {
    throw std::runtime_error(fmt::format("The resource {} {}.", in_quotes(resource.link), fault));
  };
  if (!is_place_for_link(resource.link)) refuse("names no place inside the container's folder");
  if (!given.has_type() || !given.has_visibility()) refuse("lacks a type or a visibility");
  // `hadoop fs` would take a scheme that begins with a dash for an option.
  if (!resource.path.starts_with('/') || !is_place_for_link(resource.name()) ||
      (!resource.scheme.empty() && !absl::ascii_isalpha(resource.scheme[0]))) {
    refuse(fmt::format("comes from {}, which is not the full URL of a file or a folder",
                       in_quotes(resource.url())));
  }
  return resource;
}

}  // namespace

LaunchContext parse_launch_context(std::string_view protobuf) {
  pb::LaunchContext given;
  if (!given.ParseFromArray(protobuf.data(), static_cast<int>(protobuf.size()))) {
    throw std::runtime_error("The container's launch context is damaged.");
  }
  if (!given.service_data().empty()) {
    throw std::runtime_error(describe_missing_service(given.service_data(0).key()));
  }
  if (!hadoop::read_credentials(given.credentials())) {
    throw std::runtime_error("The container's credentials are not in Hadoop's format.");
  }
  if (given.command().empty()) throw std::runtime_error("The container has no command.");
  if (given.resources_size() > kMostLocalResources) {
    throw std::runtime_error(fmt::format(
        "The container has more than {} resources; put them in an archive.", kMostLocalResources));
  }
  LaunchContext context{.credentials = given.credentials()};
  if (context.credentials.empty()) context.credentials = hadoop::write_credentials({});
  for (const auto& named : given.resources()) context.resources.push_back(read_resource(named));
  for (const pb::Entry& variable : given.environment()) {
    if (!is_variable_name(variable.key())) {
      throw std::runtime_error(fmt::format(
          "The container's environment has {}, and a shell takes only letters, digits and "
          "underscores in a variable's name.",
          in_quotes(variable.key())));
    }
    context.environment.emplace_back(variable.key(), checked_text(variable.value()));
  }
  for (const std::string& word : given.command()) context.command.push_back(checked_text(word));
  return context;
}

void require_default_runtime(const LaunchContext& context, const HadoopSettings& settings) {
  constexpr const char* kVariable = "YARN_CONTAINER_RUNTIME_TYPE";
  std::string runtime = settings.default_runtime;
  std::string source = fmt::format("the node's {}", keys::kDefaultRuntime);
  const auto take = [&](const Variables& variables, std::string_view from) {
    for (const auto& [name, value] : variables) {
      if (name == kVariable) std::tie(runtime, source) = std::pair(value, from);
    }
  };
  const auto is_default = [&] { return runtime.empty() || runtime == "default"; };
  take(context.environment, kVariable);
  if (is_default()) take(settings.imposed, fmt::format("the node's {}", keys::kAdminEnvironment));
  if (is_default()) return;
  throw std::runtime_error(fmt::format(
      "The container is to run in the runtime {}, as {} says, and Heddle's agents run programs "
      "only "
      "on the host. Unset that, or steer the application to stock NodeManagers with the tag "
      "heddle-stock-nodes.",
      in_quotes(runtime), source));
}

std::string describe_missing_service(std::string_view service) {
  return fmt::format(
      "The container needs the auxiliary service {}, and Heddle's agents have none. To steer the "
      "application to stock NodeManagers, give it the tag heddle-stock-nodes, or add its type to "
      "{}.",
      in_quotes(service), keys::kStockNodeTypes);
}

}  // namespace heddle
