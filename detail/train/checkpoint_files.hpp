#pragma once

// The files of one checkpoint. Its index is what makes it exist, so that is written last and removed first.

#include "../files/durable.hpp"
#include "../formats/tensorflow/checkpoint.hpp"
#include "../formats/tensorflow/checkpoint_writer.hpp"

#include <string>

namespace runnel::detail {

/// At every moment, `name` is the prefix of either what it was before, or the whole of the new checkpoint.
void write_checkpoint(const LockedFolder& folder, const std::string& name, const BundleWriter& bundle);

/// Removes the data files of this prefix that no index refers to, and an index that was staged but never committed.
void remove_leftovers(const LockedFolder& folder, const std::string& name);

Checkpoint read_checkpoint(const LockedFolder& folder, const std::string& name);

}  // namespace runnel::detail
