#pragma once

#include <array>

#include "actors/net/sockets/manager_address.h"
#include "policies/config/keys/daemon_keys.h"

namespace heddle {

inline constexpr ManagerAddress kHadoopClientAddress{keys::kHadoopClientAddress};
inline constexpr ManagerAddress kMasterAddress{keys::kMasterAddress};
inline constexpr ManagerAddress kTrackerAddress{keys::kTrackerAddress};
inline constexpr ManagerAddress kHadoopAdminAddress{keys::kHadoopAdminAddress};

inline constexpr std::array kHadoopAddresses{kHadoopClientAddress, kMasterAddress, kTrackerAddress,
                                             kHadoopAdminAddress};

}  // namespace heddle
