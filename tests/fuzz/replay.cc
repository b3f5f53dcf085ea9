// Runs a fuzzer on every prefix of each file named on the command line.

#include <fstream>
#include <iterator>
#include <vector>

#include "tests/fuzz/require.h"

int main(int argc, char** argv) {
  solvemill::Require(argc > 1, "at least one corpus file is given");
  for (int i = 1; i < argc; ++i) {
    std::ifstream file(argv[i], std::ios::binary);
    solvemill::Require(file.is_open(), argv[i]);
    const std::vector<uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
    for (size_t size = 0; size <= bytes.size(); ++size)
      LLVMFuzzerTestOneInput(bytes.data(), size);
  }
}
