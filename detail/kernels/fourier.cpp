#include <runnel/kernels/cpu/fourier.hpp>

#include <unsupported/Eigen/FFT>

#include <mutex>
#include <vector>

namespace runnel::detail {

/// Eigen's transform keeps its tables and its scratch in one object, so each concurrent caller borrows its own.
class RealFourier::Engines {
 public:
  using Engine = std::unique_ptr<Eigen::FFT<double>>;

  Engine take() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) {
      Engine engine = std::make_unique<Eigen::FFT<double>>();
      engine->SetFlag(Eigen::FFT<double>::HalfSpectrum);
      return engine;
    }
    Engine engine = std::move(idle_.back());
    idle_.pop_back();
    return engine;
  }

  void give_back(Engine engine) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(engine));
  }

 private:
  std::mutex mutex_;
  std::vector<Engine> idle_;
};

RealFourier::RealFourier(Index length) : length_(length), engines_(std::make_shared<Engines>()) {}

void RealFourier::operator()(const double* signal, std::complex<double>* spectrum) const {
  Engines::Engine engine = engines_->take();
  engine->fwd(spectrum, signal, length_);
  engines_->give_back(std::move(engine));
}

}  // namespace runnel::detail
