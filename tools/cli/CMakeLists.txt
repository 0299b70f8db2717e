heddle_library(heddle_cli heddle_policies absl::strings CapnProto::kj nlohmann_json::nlohmann_json)
