// Filters a signal with a stateful LSTM, block by block, as an audio plug-in would.
//
//     stream MODEL SIGNAL.npy FILTERED.npy

#include <runnel/runnel.hpp>

#include <algorithm>
#include <iostream>
#include <span>
#include <vector>

namespace {

constexpr runnel::Index largest_block = 256;

/// One for each audio channel. All share the call, and so the weights.
class Channel {
 public:
  explicit Channel(const runnel::PreparedCall& filter) : filter_(filter), memory_(filter.make_state()) {
    filter_.reserve(workspace_);
  }

  /// For the audio thread: it allocates nothing, takes no lock, and does not throw.
  runnel::Status process(std::span<float> block) noexcept {
    return filter_.try_run({block}, {block}, {.state = &memory_, .workspace = &workspace_, .flush_denormals = true});
  }

 private:
  runnel::PreparedCall filter_;
  runnel::State memory_;
  runnel::Workspace workspace_;
};

void filter_file(const char* model, const char* input, const char* output) {
  const runnel::Session session(runnel::load_model(model));
  const runnel::PreparedCall filter =
      session.prepare({.feeds = {{"samples", {1, runnel::up_to(largest_block), 1}}}, .fetches = {"filtered"}});
  Channel channel(filter);

  runnel::Tensor signal = runnel::read_npy(input);
  // Hosts change the size of their blocks as they please.
  std::size_t size = 1;
  for (std::span<float> rest = signal.mutable_values<float>(); !rest.empty(); size = size * 5 % largest_block) {
    const std::span<float> block = rest.first(std::min(size, rest.size()));
    if (const runnel::Status status = channel.process(block); !status.ok()) throw runnel::Error(*status.error());
    rest = rest.subspan(block.size());
  }
  runnel::write_npy(output, signal);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: stream MODEL SIGNAL.npy FILTERED.npy\n";
    return 2;
  }
  try {
    filter_file(argv[1], argv[2], argv[3]);
  } catch (const runnel::Error& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
