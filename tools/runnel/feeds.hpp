#pragma once

#include "commands.hpp"

#include <runnel/runnel.hpp>

#include <vector>

namespace runnel::cli {

/// The values of `--feed`, in the dtypes that the model takes.
std::vector<Feed> read_feeds(const RunFlags& flags, const Model& model);

/// Those, and seeded values for the model's other inputs, with the sizes of `--shape`. It lists these on standard
/// error.
std::vector<Feed> read_or_make_feeds(const RunFlags& flags, const Model& model);

}  // namespace runnel::cli
