#include <runnel/mpi/communicator.hpp>

#include "check.hpp"
#include "group.hpp"

#include <algorithm>
#include <string>
#include <vector>

namespace runnel {
namespace detail {
namespace {

/// Whether MPI has been initialised, which can happen only once.
bool is_mpi_running() {
  int is_initialized = 0;
  int is_finalized = 0;
  MPI_Initialized(&is_initialized);
  MPI_Finalized(&is_finalized);
  if (is_finalized != 0) fail(Code::failed_precondition, "MPI has been finalised, and cannot start again");
  return is_initialized != 0;
}

void require_timeout(const mpi::CommunicatorOptions& options) {
  require(options.timeout.count() > 0, "a communicator's timeout must be positive, not {} s", options.timeout.count());
}

/// `input` counts only on rank 0. Long data goes in pieces, which bounds the memory that it takes on its way.
void broadcast_bytes(ProcessGroup& group, const void* input, void* output, std::size_t bytes) {
  constexpr std::size_t piece = std::size_t{16} << 20U;
  for (std::size_t done = 0; done < bytes; done += piece) {
    const bool sends = group.rank() == 0;
    const Contribution own{.kind = sends ? Contribution::Kind::send : Contribution::Kind::receive,
                           .dtype = DType::uint8,
                           .shape = {static_cast<Index>(std::min(piece, bytes - done))},
                           .group_size = group.size()};
    group.finish(*group.start(own, sends ? static_cast<const std::byte*>(input) + done : nullptr),
                 static_cast<std::byte*>(output) + done, [] {});
  }
}

/// The other ranks' items are replaced, but their count must be rank 0's.
template <class Items>
void broadcast_items(ProcessGroup& group, Items& items) {
  broadcast_bytes(group, items.data(), items.data(), items.size() * sizeof(items[0]));
}

void broadcast_strings(ProcessGroup& group, std::span<const std::string> given, std::span<std::string> result) {
  std::vector<std::size_t> ends;
  std::string all;
  for (const std::string& text : given) ends.push_back((all += text).size());
  ends.resize(result.size());
  broadcast_items(group, ends);
  all.resize(ends.empty() ? 0 : ends.back());
  broadcast_items(group, all);
  for (std::size_t i = 0, begin = 0; i < result.size(); begin = ends[i++]) {
    result[i] = all.substr(begin, ends[i] - begin);
  }
}

}  // namespace
}  // namespace detail

namespace mpi {

Communicator::Communicator(std::shared_ptr<detail::MpiGroup> group) : group_(std::move(group)) {}

Communicator::Communicator(MPI_Comm ranks, const CommunicatorOptions& options) {
  detail::require_timeout(options);
  if (!detail::is_mpi_running()) {
    fail(Code::failed_precondition, "MPI is not initialised; call MPI_Init_thread, or use Communicator::initialize");
  }
  require(ranks != MPI_COMM_NULL, "the communicator is MPI_COMM_NULL");
  int has_two_groups = 0;
  detail::check_mpi(MPI_Comm_test_inter(ranks, &has_two_groups), "MPI_Comm_test_inter");
  require(has_two_groups == 0, "it cannot be an intercommunicator");
  group_ = std::make_shared<detail::MpiGroup>(ranks, options, false);
}

Communicator Communicator::initialize(const CommunicatorOptions& options) {
  detail::require_timeout(options);
  if (detail::is_mpi_running()) {
    fail(Code::failed_precondition, "MPI is initialised already; use Communicator(MPI_COMM_WORLD)");
  }
  int level = 0;
  detail::check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level), "MPI_Init_thread");
  return Communicator(std::make_shared<detail::MpiGroup>(MPI_COMM_WORLD, options, true));
}

int Communicator::rank() const { return group_->rank(); }
int Communicator::size() const { return group_->size(); }
int Communicator::local_rank() const { return group_->local_rank(); }
std::shared_ptr<detail::ProcessGroup> Communicator::process_group() const { return group_; }

Tensor Communicator::broadcast(const Tensor& tensor) const {
  const Tensor given = rank() == 0 && tensor ? tensor.to_host() : Tensor();
  std::array<int, 2> dtype_and_rank{};
  if (given) dtype_and_rank = {static_cast<int>(given.dtype()), given.shape().rank()};
  detail::broadcast_items(*group_, dtype_and_rank);
  const auto dtype = static_cast<DType>(dtype_and_rank[0]);
  if (dtype == DType::invalid) return {};

  Dims dims = given ? given.shape().dims() : Dims(dtype_and_rank[1]);
  detail::broadcast_items(*group_, dims);
  Tensor result = Tensor::uninitialized(dtype, dims);
  if (dtype == DType::string) {
    detail::broadcast_strings(*group_, given ? given.values<std::string>() : std::span<const std::string>(),
                              result.mutable_values<std::string>());
  } else {
    detail::broadcast_bytes(*group_, given ? given.data() : nullptr, result.mutable_data(), result.byte_size());
  }
  return result;
}

}  // namespace mpi
}  // namespace runnel
