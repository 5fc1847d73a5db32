#pragma once

#include <memory>

namespace runnel {

class State;

namespace detail {
class StreamVariables;
StreamVariables& variables_of(const State& state);
}  // namespace detail

/// One stream's own copy of the variables that runs write, such as a recurrent network's memory. A run that is given it
/// uses these in place of the session's, and takes no lock for them. The weights stay shared. It serves one run at a
/// time. `PreparedCall::make_state` makes one.
class State {
 public:
  /// It holds no variable, and belongs to no session yet.
  State();
  State(const State& other);
  State(State&& other) noexcept;
  /// Allocates nothing if both hold the same variables.
  State& operator=(const State& other);
  State& operator=(State&& other) noexcept;
  ~State();

  /// Gives each variable the value that the session's had when the state took it in. Allocates nothing.
  void reset();

 private:
  friend detail::StreamVariables& detail::variables_of(const State& state);

  std::unique_ptr<detail::StreamVariables> variables_;
};

}  // namespace runnel
