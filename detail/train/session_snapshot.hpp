#pragma once

#include "../io/checkpoint.hpp"
#include "../io/checkpoint_writer.hpp"
#include "../session/session_state.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

/// A session's state, as the tensors of a checkpoint.
class SessionSnapshot {
 public:
  explicit SessionSnapshot(const SessionState& session);

  const BundleWriter& bundle() const { return bundle_; }

 private:
  void add(const std::string& key, const Tensor& value, std::string_view slice = {});
  void add_random_positions(KernelStates& states);

  std::vector<Tensor> tensors_;  // that `bundle_` points into
  BundleWriter bundle_;
};

/// All or nothing.
void restore_session(const SessionState& session, const Checkpoint& checkpoint);

}  // namespace runnel::detail
