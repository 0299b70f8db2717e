#include "actors/agent/containers/launch_context.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "actors/agent/containers/variable_names.h"
#include "messages/hadoop/credentials.h"
#include "policies/config/keys/bridge_keys.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

namespace pb = hadoop::pb;

constexpr int kMostLocalResources = 100'000;
constexpr int64_t kMostResourceBytes = INT64_MAX / kMostLocalResources;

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
      .size_bytes = std::clamp<int64_t>(given.size(), 0, kMostResourceBytes),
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
  if (!resource.path.starts_with('/') || !is_place_for_link(resource.name()) ||
      (!resource.scheme.empty() && !absl::ascii_isalpha(resource.scheme[0]))) {
    refuse(fmt::format("comes from {}, which is not the full URL of a file or a folder",
                       in_quotes(resource.url())));
  }
  return resource;
}

RetryPolicy read_retries(const pb::RetryPolicy& given) {
  RetryPolicy policy{given.most_retries(), given.interval_ms(), given.window_ms()};
  if (given.when() == pb::RetryPolicy::ON_ANY_FAILURE) return policy;
  if (given.when() == pb::RetryPolicy::ON_LISTED_STATUSES) {
    std::ranges::copy_if(given.statuses(), std::back_inserter(policy.statuses),
                         [](int32_t each) { return each > 0; });
  }
  return policy.statuses.empty() ? RetryPolicy() : policy;
}

}  // namespace

LaunchContext parse_launch_context(std::string_view protobuf) {
  pb::LaunchContext given;
  if (!given.ParseFromArray(protobuf.data(), static_cast<int>(protobuf.size()))) {
    throw std::runtime_error("The container's launch context is damaged.");
  }
  if (!hadoop::read_credentials(given.credentials())) {
    throw std::runtime_error("The container's credentials are not in Hadoop's format.");
  }
  if (given.resources_size() > kMostLocalResources) {
    throw std::runtime_error(fmt::format(
        "The container has more than {} resources; put them in an archive.", kMostLocalResources));
  }
  LaunchContext context{.credentials = given.credentials(),
                        .retries = read_retries(given.retry_policy())};
  for (const pb::Entry& data : given.service_data())
    context.service_data.emplace_back(data.key(), data.value());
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

std::string describe_missing_service(std::string_view service) {
  return fmt::format(
      "The container needs the auxiliary service {}, which this node does not run; see {}, and "
      "`heddle nodes`. The tag heddle.service=NAME keeps an application to the nodes that run a "
      "service.",
      in_quotes(service), keys::kAuxiliaryServices);
}

}  // namespace heddle
