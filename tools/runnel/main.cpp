// `runnel`: on the CPU.

#include "sessions.hpp"

int main(int argc, char** argv) {
  using namespace runnel::cli;
  return run_program({"runnel", Program::Kind::cpu, [](const SessionParts& parts) { return session_on(parts); }}, argc,
                     argv);
}
