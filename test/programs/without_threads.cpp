// Runs a program in which no thread or process can be created, from before its first instruction until it exits.
//
//     without_threads kill|refuse PROGRAM
//
// An attempt either kills the program with SIGSYS, or fails as it does at the limit of threads.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <string_view>

int main(int argc, char** argv) {
  constexpr int skipped = 77;
  if (argc != 3) return 2;

  const unsigned verdict = std::string_view(argv[1]) == "kill" ? SECCOMP_RET_TRAP : SECCOMP_RET_ERRNO | EAGAIN;
  auto filter = std::to_array<sock_filter>({
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone3, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, verdict),
  });
  const sock_fprog program{filter.size(), filter.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) {
    std::perror("this system has no seccomp filters");
    return skipped;
  }
  execv(argv[2], argv + 2);
  std::perror(argv[2]);
  return 2;
}
