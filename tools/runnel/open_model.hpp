#pragma once

#include "commands.hpp"

#include <runnel/runnel.hpp>

#include <string>

namespace runnel::cli {

/// Whether the file starts as a zip, tar or gzip archive does.
bool is_archive(const std::string& path);

/// `load_model`, but the path may also be an archive, which is unpacked in memory.
Model open_model(const std::string& path, const LoadOptions& options);

/// The same for a model that has one session.
Model open_model_to_run(const RunFlags& flags, Trace* trace);

}  // namespace runnel::cli
