#pragma once

#include "policies/config/keys/daemon_keys.h"
#include "policies/config/keys/key.h"

namespace heddle::keys {

inline constexpr Section kImageSection{.name = "images",
                                       .prefix = "yarn.nodemanager.runtime.linux."};
inline constexpr ListKey kAllowedRuntimes{.name = "yarn.nodemanager.runtime.linux.allowed-runtimes",
                                          .by_default = "default",
                                          .meaning = "Images need `docker` in it"};
inline constexpr TextKey kDefaultRuntime{
    .name = "yarn.nodemanager.runtime.linux.type",
    .meaning =
        "With the `LinuxContainerExecutor`, the runtime of a YARN container that names none"};
inline constexpr TextKey kDefaultImage{.name = "yarn.nodemanager.runtime.linux.docker.image-name",
                                       .meaning = "The image of one that names none"};
inline constexpr FlagKey kUpdateImages{.name = "yarn.nodemanager.runtime.linux.docker.image-update",
                                       .by_default = false,
                                       .meaning = "Pull an image even if the node has it"};
inline constexpr ListKey kAllowedNetworks{
    .name = "yarn.nodemanager.runtime.linux.docker.allowed-container-networks",
    .by_default = "host,none,bridge",
    .meaning = "The networks that a container may name"};
inline constexpr TextKey kDefaultNetwork{
    .name = "yarn.nodemanager.runtime.linux.docker.default-container-network",
    .by_default = "host",
    .meaning = "The network of one that names none"};
inline constexpr ListKey kDefaultReadMounts{
    .name = "yarn.nodemanager.runtime.linux.docker.default-ro-mounts",
    .meaning = "`SOURCE:TARGET` pairs that every container can read"};
inline constexpr ListKey kDefaultWriteMounts{
    .name = "yarn.nodemanager.runtime.linux.docker.default-rw-mounts",
    .meaning = "Those that it can also write"};
inline constexpr ListKey kDefaultMemoryMounts{
    .name = "yarn.nodemanager.runtime.linux.docker.default-tmpfs-mounts",
    .meaning = "Folders that it has in memory"};

inline constexpr Section kImageFileSection{.name = "images-file", .scope = Scope::executor_file};
inline constexpr FlagKey kImagesEnabled{.name = "module.enabled",
                                        .by_default = false,
                                        .meaning = "Images need this too, under `[docker]`"};
inline constexpr TextKey kImageEngine{
    .name = "docker.binary",
    .by_default = "/usr/bin/docker",
    .meaning = "Docker's command, or Podman's, which must have `podman` in its name"};
inline constexpr ListKey kTrustedRegistries{
    .name = "docker.trusted.registries",
    .meaning = "An image's name must begin with one and a slash. `library` admits those with none"};
inline constexpr ListKey kAllowedReadMounts{
    .name = "docker.allowed.ro-mounts",
    .meaning = "A container may ask to read these, and what is below them"};
inline constexpr ListKey kAllowedWriteMounts{.name = "docker.allowed.rw-mounts",
                                             .meaning = "Or to write too"};
inline constexpr ListKey kEngineNetworks{.name = "docker.allowed.networks",
                                         .meaning = "If set, a network must be in it as well"};

}  // namespace heddle::keys
