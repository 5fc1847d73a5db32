#pragma once

#include <unistd.h>

namespace runnel::detail {

/// Tells an object that it has been copied into the child of a `fork`. None of its threads came along, so it must not
/// wait for them, nor take a lock that one of them may have held. Asking is a system call; `pthread_atfork` would be
/// free, but registers a handler for the whole process, which can never be removed.
class HomeProcess {
 public:
  bool is_current() const { return getpid() == id_; }

 private:
  pid_t id_ = getpid();
};

}  // namespace runnel::detail
