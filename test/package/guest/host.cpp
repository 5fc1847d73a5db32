// A program with protobuf, Eigen and Runnel of its own, which loads the plug-ins that it is given.

#include <runnel/runnel.hpp>

#include <dlfcn.h>
#include <google/protobuf/descriptor.pb.h>
#include <unsupported/Eigen/FFT>

#include <complex>
#include <iostream>
#include <span>
#include <vector>

int main(int argc, char** argv) {
  using runnel::Tensor;
  google::protobuf::FileDescriptorProto message;
  message.set_name("host.proto");
  const std::string bytes = message.SerializeAsString();
  if (message.ParseFromString(bytes)) std::cout << message.name() << '\n';

  const std::vector<std::complex<double>> signal(64, 1);
  std::vector<std::complex<double>> spectrum;
  Eigen::FFT<double>().fwd(spectrum, signal);
  runnel::Graph graph;
  graph.add({"x", "Placeholder", {}, {{"dtype", runnel::DType::complex128}}});
  graph.add({"y", "FFT", {"x"}});
  const Tensor ours = runnel::Session(runnel::Model(graph)).run(Tensor::borrow({64}, signal));
  std::cout << spectrum[0].real() << ' ' << ours.values<std::complex<double>>()[0].real() << '\n';

  runnel::write_npy("y.npy", runnel::Session(runnel::load_model("model")).run(runnel::read_npy("x.npy")));

  for (const char* path : std::span(argv, argc).subspan(1)) {
    void* plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (plugin == nullptr) return 1;
    std::cout << reinterpret_cast<float (*)(float)>(dlsym(plugin, "scale"))(10) << '\n';
  }
}
