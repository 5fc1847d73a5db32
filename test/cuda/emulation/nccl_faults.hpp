#pragma once

#include <atomic>

namespace runnel::emulation {

/// While this is set, every communicator reports that its work has failed.
std::atomic<bool>& links_are_down();

}  // namespace runnel::emulation
