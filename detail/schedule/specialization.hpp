#pragma once

#include "../ir/refinement.hpp"

#include <memory>
#include <span>

namespace runnel::detail {

/// A program for feeds of given shapes. With real sizes, arithmetic on shapes becomes constant, and its steps die. The
/// steps that are left then go through the passes of the stage `specialize`.
class Specialization {
 public:
  struct Options {
    bool overlaps_steps = false;
    std::string_view last_pass{};
  };

  /// The facts of the arguments may be incomplete. `generic` must outlive this object.
  Specialization(const Program& generic, std::span<const Fact> arguments, const BindEnvironment& environment,
                 StopCheck stop, Options options);

  Program& program() { return *program_; }
  /// The scheduler uses this to evaluate the values that only a kernel asks for, and to get the facts of loops.
  Refinement& refinement() { return refinement_; }
  /// Gives up the program. After this, the refinement cannot be used.
  std::unique_ptr<Program> release() { return std::move(program_); }

 private:
  void copy_live_steps(const Program& generic, const std::vector<bool>& is_static);

  std::unique_ptr<Program> program_;
  Refinement refinement_;
};

}  // namespace runnel::detail
