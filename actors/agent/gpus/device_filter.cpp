#include "actors/agent/gpus/device_filter.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>

#include "actors/agent/isolation/folder_tree.h"

namespace heddle {
namespace {

constexpr int32_t kNvidiaMajor = 195;
constexpr int32_t kFirstSharedMinor = 254;  // nvidia-modeset, and then nvidiactl.

std::vector<bpf_insn> instructions_for(const std::vector<uint32_t>& own_minors) {
  std::vector<bpf_insn> code;
  const auto load = [&](int16_t field) {
    code.push_back({BPF_LDX | BPF_MEM | BPF_W, BPF_REG_2, BPF_REG_1, field, 0});
  };
  const auto answer = [&](int32_t allowed) {
    code.push_back({BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, allowed});
    code.push_back({BPF_JMP | BPF_EXIT, 0, 0, 0, 0});
  };
  const auto allow_unless = [&](uint8_t comparison, int32_t value) {
    code.push_back({static_cast<uint8_t>(BPF_JMP | comparison), BPF_REG_2, 0, 2, value});
    answer(1);
  };
  load(offsetof(bpf_cgroup_dev_ctx, access_type));
  code.push_back({BPF_ALU | BPF_AND, BPF_REG_2, 0, 0, 0xFFFF});
  allow_unless(BPF_JEQ, BPF_DEVCG_DEV_CHAR);
  load(offsetof(bpf_cgroup_dev_ctx, major));
  allow_unless(BPF_JEQ, kNvidiaMajor);
  load(offsetof(bpf_cgroup_dev_ctx, minor));
  allow_unless(BPF_JLT, kFirstSharedMinor);
  for (const uint32_t minor : own_minors) allow_unless(BPF_JNE, static_cast<int32_t>(minor));
  answer(0);
  return code;
}

// The kernel refuses a request in which any byte that it does not use is set.
bpf_attr empty_request() {
  bpf_attr request;
  std::memset(&request, 0, sizeof request);
  return request;
}

}  // namespace

DeviceFilter::DeviceFilter(const std::vector<uint32_t>& own_minors) {
  const std::vector<bpf_insn> code = instructions_for(own_minors);
  bpf_attr request = empty_request();
  request.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
  request.insn_cnt = code.size();
  request.insns = reinterpret_cast<uintptr_t>(code.data());
  request.license = reinterpret_cast<uintptr_t>("");
  program_ =
      kj::AutoCloseFd(static_cast<int>(syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request)));
  if (program_.get() < 0) throw_errno("cannot load", "a filter of devices");
}

void DeviceFilter::attach_to(const std::string& cgroup) const {
  const kj::AutoCloseFd folder = open_subfolder(AT_FDCWD, cgroup);
  bpf_attr request = empty_request();
  request.target_fd = folder.get();
  request.attach_bpf_fd = program_.get();
  request.attach_type = BPF_CGROUP_DEVICE;
  request.attach_flags = BPF_F_ALLOW_MULTI;
  if (syscall(SYS_bpf, BPF_PROG_ATTACH, &request, sizeof request) != 0)
    throw_errno("cannot filter the devices of", cgroup);
}

}  // namespace heddle
