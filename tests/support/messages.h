// Seeded random messages, built with the generated protobuf classes that the
// codecs must match.

#pragma once

#include <cstdint>
#include <random>
#include <string>

#include "proto/instance.pb.h"
#include "proto/result.pb.h"

namespace solvemill {

using TestRandom = std::mt19937_64;

// Instances of any problem or none, with values of every magnitude. Nearly all
// are invalid.
v1::Instance MakeArbitraryInstance(TestRandom& random);
v1::InstanceFile MakeArbitraryInstances(uint64_t seed, int count);

// `count` results of every status, with indexes from 0.
v1::ResultFile MakeArbitraryResults(uint64_t seed, int count);

// `count` valid hide-and-seek instances, which need no table.
v1::InstanceFile MakeValidInstances(uint64_t seed, int count);

// Serializes `results` as a complete file, with a summary (empty unless set)
// and a CRC32C.
std::string SerializeWithTrailer(v1::ResultFile results);

}  // namespace solvemill
