#pragma once

#include "support/checks.hpp"
#include "support/scratch_folder.hpp"

#include <runnel/io/npy.hpp>

#include <sys/wait.h>

#include <cstdlib>

namespace runnel::test {

/// A folder with a model and an input, in which the program is run.
class Shell {
 public:
  struct Result {
    int status;
    std::string out;
    std::string error;
  };

  Shell() {
    folder_.write("model", bytes_of(fixture("dense.pb")));
    write_npy(folder_ / "x.npy", Tensor::of<float>({1, 2}, {1, 2}));
  }

  Result runnel(std::string_view arguments) const { return run(RUNNEL_PROGRAM, arguments); }
  Result runnel_sim(std::string_view arguments) const { return run(RUNNEL_SIM_PROGRAM, arguments); }

  /// Runs any command in the folder, and requires that it succeeds.
  void command(std::string_view line) const { REQUIRE(run("", detail::format("({})", line)).status == 0); }

  const ScratchFolder& folder() const { return folder_; }

 private:
  Result run(std::string_view program, std::string_view arguments) const {
    const std::string command =
        detail::format("cd '{}' && {} {} >stdout 2>stderr", folder_.path().string(), program, arguments);
    const int status = std::system(command.c_str());  // NOLINT(cert-env33-c,concurrency-mt-unsafe): as a user runs it
    return {WEXITSTATUS(status), bytes_of(folder_ / "stdout"), bytes_of(folder_ / "stderr")};
  }

  ScratchFolder folder_;
};

inline void check_has(const std::string& text, std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {
    CAPTURE(text, part);
    CHECK(text.find(part) != std::string::npos);
  }
}

}  // namespace runnel::test
