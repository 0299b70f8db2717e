#pragma once

#include <array>

#include "actors/net/sockets/manager_address.h"

namespace heddle {

inline constexpr ManagerAddress kHadoopClientAddress{"yarn.resourcemanager.address", 8032};
inline constexpr ManagerAddress kMasterAddress{"yarn.resourcemanager.scheduler.address", 8030};
inline constexpr ManagerAddress kTrackerAddress{"yarn.resourcemanager.resource-tracker.address",
                                                8031};
inline constexpr ManagerAddress kHadoopAdminAddress{"yarn.resourcemanager.admin.address", 8033};

inline constexpr std::array kHadoopAddresses{kHadoopClientAddress, kMasterAddress, kTrackerAddress,
                                             kHadoopAdminAddress};

}  // namespace heddle
