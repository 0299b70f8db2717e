#include "actors/agent/images/image_request.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "actors/agent/isolation/executor_file.h"
#include "policies/config/keys/image_keys.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr const char* kRuntimeVariable = "YARN_CONTAINER_RUNTIME_TYPE";
constexpr std::string_view kDockerVariables = "YARN_CONTAINER_RUNTIME_DOCKER_";
// Podman takes a name that begins with one of these and a colon for a file on the node.
constexpr std::array kLocalTransports{"containers-storage",
                                      "dir",
                                      "docker-archive",
                                      "docker-daemon",
                                      "oci",
                                      "oci-archive",
                                      "ostree",
                                      "sif",
                                      "tarball"};
constexpr std::array kPropagations{"private", "rprivate", "slave", "rslave", "shared", "rshared"};

std::string last_value(const Variables& variables, std::string_view name) {
  const auto found = std::find_if(variables.rbegin(), variables.rend(),
                                  [&](const auto& each) { return each.first == name; });
  return found == variables.rend() ? "" : std::string(trimmed(found->second));
}

std::string docker_value(const Variables& variables, std::string_view name) {
  return last_value(variables, fmt::format("{}{}", kDockerVariables, name));
}

bool is_plain_name(std::string_view name, std::string_view punctuation) {
  return !name.empty() && absl::ascii_isalnum(name[0]) && name.find("..") == name.npos &&
         std::ranges::all_of(name, [&](char each) {
           return absl::ascii_isalnum(each) || punctuation.find(each) != punctuation.npos;
         });
}

void require_trusted(const std::string& image, const ImageSettings& settings) {
  if (!is_plain_name(image, "._-:/@") ||
      std::ranges::count(kLocalTransports, image.substr(0, image.find(':'))) > 0) {
    throw std::runtime_error(fmt::format("{} is not the name of an image", in_quotes(image)));
  }
  const auto admits = [&](const std::string& registry) {
    return image.starts_with(registry.ends_with('/') ? registry : registry + '/') ||
           (registry == "library" && image.find('/') == image.npos);
  };
  if (std::ranges::any_of(settings.trusted_registries, admits)) return;
  throw std::runtime_error(fmt::format("the image {} is from none of the {} in the node's {}",
                                       in_quotes(image), keys::kTrustedRegistries, kExecutorFile));
}

// The engine follows a source's path later, as root. This is the part of the path, from an allowed
// folder down, in which no user could put a link meanwhile. Empty if it is below none of them.
std::filesystem::path fixed_part_of(const std::filesystem::path& source, const Account& account,
                                    const std::vector<std::string>& allowed) {
  std::filesystem::path longest;
  for (const std::string& each : allowed) {
    std::error_code missing;
    std::filesystem::path fixed = std::filesystem::canonical(each, missing);
    auto [in_top, next] = std::ranges::mismatch(fixed, source);
    if (missing || in_top != fixed.end()) continue;
    for (struct stat status{}; next != source.end() && stat(fixed.c_str(), &status) == 0;
         fixed /= *next++) {
      if (account.ids && (status.st_uid != 0 || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)) break;
    }
    if (fixed.native().size() > longest.native().size()) longest = fixed;
  }
  return longest;
}

// With its links followed. Empty unless the user can reach it on the node.
std::filesystem::path source_as_user(const std::string& source, const Account& account) {
  const ActingAs user(account);
  std::error_code missing;
  const std::string real =
      source.starts_with('/') ? std::filesystem::canonical(source, missing) : "";
  return has_any_of(real, ":") ? "" : real;
}

Mount parse_mount(const std::string& text) {
  std::vector<std::string> parts = absl::StrSplit(text, ':');
  if (parts.size() == 2) parts.emplace_back("rw");
  std::vector<std::string> options = split_list(parts.back(), '+');
  if (options.size() == 1 && std::ranges::count(kPropagations, options[0]) > 0)
    options.insert(options.begin(), "rw");
  if (parts.size() != 3 || !parts[1].starts_with('/') || options.empty() || options.size() > 2 ||
      (options[0] != "ro" && options[0] != "rw") ||
      (options.size() == 2 && std::ranges::count(kPropagations, options[1]) == 0)) {
    throw std::runtime_error(
        fmt::format("the mount {} is not SOURCE:/TARGET, with :ro or :rw", in_quotes(text)));
  }
  return {parts[0], parts[1], fmt::to_string(fmt::join(options, ","))};
}

Mount admit_mount(const std::string& text, const Account& account, const ImageSettings& settings) {
  const Mount mount = parse_mount(text);
  const bool only_reads = mount.mode.starts_with("ro");
  std::vector<std::string> allowed = settings.writable;
  if (only_reads) allowed.insert(allowed.end(), settings.readable.begin(), settings.readable.end());
  const std::filesystem::path source = source_as_user(mount.source, account);
  const std::filesystem::path fixed = fixed_part_of(source, account, allowed);
  if (fixed.empty()) {
    throw std::runtime_error(fmt::format(
        "{} is not among the {} in the node's {}, or its user finds no such file there",
        in_quotes(mount.source), only_reads ? keys::kAllowedReadMounts : keys::kAllowedWriteMounts,
        kExecutorFile));
  }
  if (fixed == source) return {source, mount.target, mount.mode};
  if (source == mount.target) return {fixed, fixed, mount.mode};
  throw std::runtime_error(
      fmt::format("a user could replace {} with a link; mount it at its own path, or mount {}",
                  in_quotes(mount.source), in_quotes(fixed.string())));
}

void refuse_host_rights(const Variables& variables) {
  for (const char* name : {"RUN_PRIVILEGED_CONTAINER", "CONTAINER_PID_NAMESPACE", "SERVICE_MODE",
                           "PORTS_MAPPING", "CLIENT_CONFIG", "RUNTIME"}) {
    const std::string value = lower_case(docker_value(variables, name));
    if (value.empty() || value == "false") continue;
    throw std::runtime_error(
        fmt::format("it sets {}{}, which agents never grant", kDockerVariables, name));
  }
}

}  // namespace

std::optional<std::string> image_named_in(const Variables& variables,
                                          const MachineSettings& settings) {
  const auto is_host = [](const std::string& runtime) {
    return runtime.empty() || runtime == "default";
  };
  std::string runtime = last_value(variables, kRuntimeVariable);
  if (runtime.empty()) runtime = settings.images.default_runtime;
  if (is_host(runtime)) runtime = last_value(settings.hadoop.imposed, kRuntimeVariable);
  if (is_host(runtime)) return std::nullopt;
  if (runtime != "docker") {
    throw std::runtime_error(fmt::format(
        "its {} is {}, and agents know only default and docker. The tag heddle-stock-nodes steers "
        "an application to NodeManagers",
        kRuntimeVariable, in_quotes(runtime)));
  }
  for (std::string image :
       {docker_value(variables, "IMAGE"), docker_value(settings.hadoop.imposed, "IMAGE"),
        settings.images.default_image}) {
    if (!image.empty()) return image;
  }
  throw std::runtime_error(
      fmt::format("it is to run in an image, and has no {}IMAGE", kDockerVariables));
}

ImageRequest admit_image_request(const std::string& image, const Variables& variables,
                                 const Account& account, const ImageSettings& settings) {
  if (!settings.enabled())
    throw std::runtime_error(fmt::format("it is to run in an image, and {}", settings.obstacle));
  require_trusted(image, settings);
  refuse_host_rights(variables);
  ImageRequest request{
      .image = image,
      .network = docker_value(variables, "CONTAINER_NETWORK"),
      .host_name = docker_value(variables, "CONTAINER_HOSTNAME"),
      .memory_mounts = settings.default_memory_mounts,
      .uses_entry_point = lower_case(docker_value(variables, "RUN_OVERRIDE_DISABLE")) == "true"};
  if (request.network.empty()) request.network = settings.default_network;
  if (std::ranges::count(settings.allowed_networks, request.network) == 0) {
    throw std::runtime_error(fmt::format("the network {} is not one that the node allows ({})",
                                         in_quotes(request.network),
                                         fmt::join(settings.allowed_networks, ", ")));
  }
  if (!request.host_name.empty() && !is_plain_name(request.host_name, "._-"))
    throw std::runtime_error(fmt::format("{} is not a host name", in_quotes(request.host_name)));
  for (const std::string& each : split_list(docker_value(variables, "MOUNTS")))
    request.mounts.push_back(admit_mount(each, account, settings));
  for (const std::string& each : settings.default_mounts)
    request.mounts.push_back(parse_mount(each));
  for (const std::string& each : split_list(docker_value(variables, "TMPFS_MOUNTS"))) {
    if (!each.starts_with('/') || has_any_of(each, ":"))
      throw std::runtime_error(
          fmt::format("the tmpfs mount {} is not a folder's path", in_quotes(each)));
    request.memory_mounts.push_back(each);
  }
  return request;
}

std::optional<std::string> mount_if_allowed(const std::string& folder, const Account& account,
                                            const ImageSettings& settings, ImageRequest& request) {
  const std::filesystem::path source = source_as_user(folder, account);
  for (const auto& [allowed, mode] :
       {std::pair(&settings.writable, "rw"), std::pair(&settings.readable, "ro")}) {
    const std::filesystem::path fixed = fixed_part_of(source, account, *allowed);
    if (!fixed.has_relative_path()) continue;
    request.mounts.insert(request.mounts.begin(), {fixed, fixed, mode});
    return source.string();
  }
  return std::nullopt;
}

}  // namespace heddle
