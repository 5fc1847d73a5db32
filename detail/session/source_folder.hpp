#pragma once

// Which files around a loaded SavedModel belong to it, and so go with it when it is saved again.

#include "model_source.hpp"

namespace runnel::detail {

/// Adds those files to the source, with their folders and links. The checkpoint's shards are added only `with_shards`.
void snapshot_folder(const ModelFolder& folder, bool with_shards, FileSnapshotter& snapshotter, ModelSource& source);

}  // namespace runnel::detail
