#include "actors/agent/supervisor/channel.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/times.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <string>

#include "actors/agent/supervisor/run_files.h"

namespace heddle {
namespace {

struct alignas(cmsghdr) DescriptorBuffer {
  std::array<char, CMSG_SPACE(kMostPassedDescriptors * sizeof(int))> bytes{};
};

// False if a SIGTERM comes first, which would otherwise stop the next container.
bool await_agent() {
  sigset_t term;
  sigemptyset(&term);
  sigaddset(&term, SIGTERM);
  const int signals = signalfd(-1, &term, SFD_CLOEXEC);
  std::array<pollfd, 2> sources{{{kChannelDescriptor, POLLIN}, {signals, POLLIN}}};
  poll(sources.data(), sources.size(), -1);
  close(signals);
  return sources[0].revents != 0;
}

}  // namespace

bool send_container(int channel, std::string_view name, std::span<const int> descriptors) {
  std::string text(name);
  iovec payload{text.data(), text.size()};
  DescriptorBuffer control;
  msghdr message{.msg_iov = &payload,
                 .msg_iovlen = 1,
                 .msg_control = control.bytes.data(),
                 .msg_controllen = CMSG_SPACE(descriptors.size_bytes())};
  cmsghdr* const header = CMSG_FIRSTHDR(&message);
  header->cmsg_len = CMSG_LEN(descriptors.size_bytes());
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), descriptors.data(), descriptors.size_bytes());
  return sendmsg(channel, &message, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

bool receive_container(std::span<char> name) {
  tms spent{};
  times(&spent);
  const IdleNote note{spent.tms_cutime + spent.tms_cstime};
  if (send(kChannelDescriptor, &note, sizeof note, MSG_NOSIGNAL) < 0) return false;
  // The events close last, since the agent may then reuse the run folder. With every number free,
  // the descriptors that arrive get the right ones.
  closefrom(kEventsFifo.descriptor + 1);
  for (int file = kSpecDescriptor; file <= kEventsFifo.descriptor; ++file) close(file);

  if (!await_agent()) return false;

  std::ranges::fill(name, '\0');
  iovec payload{name.data(), name.size()};
  DescriptorBuffer control;
  msghdr message{.msg_iov = &payload,
                 .msg_iovlen = 1,
                 .msg_control = control.bytes.data(),
                 .msg_controllen = control.bytes.size()};
  return recvmsg(kChannelDescriptor, &message, 0) > 0;
}

}  // namespace heddle
