// Solves an instance using the program's own libprotobuf, of any version.

#include <iostream>
#include <solvemill.hpp>

#include "proto/instance.pb.h"
#include "proto/result.pb.h"

int main() {
  solvemill::v1::InstanceFile instances;
  auto* const game = instances.add_instances()->mutable_hide_and_seek();
  game->set_start(5);
  game->set_target(17);
  try {
    const solvemill::Engine engine({"solutions", "threads=2"});
    solvemill::v1::ResultFile results;
    if (!results.ParseFromString(engine.Solve(instances.SerializeAsString())))
      return 1;
    std::cout << results.results(0).answer()
              << " seconds: " << results.results(0).solution() << '\n';
  } catch (const solvemill::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
