// The numbers that define kiln's random bits. The host's generator and the staged one both take them from here.
// Programs rely on getting the same bits from every release, so none of them may ever change.
#pragma once

#include <array>
#include <cstdint>

namespace kiln::detail::philox {

// Philox 4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
inline constexpr int rounds = 10;
inline constexpr std::array<std::uint32_t, 2> multipliers = {0xD2511F53, 0xCD9E8D57};
inline constexpr std::array<std::uint32_t, 2> key_steps = {0x9E3779B9, 0xBB67AE85};

/// kiln's counters are {low half of a number, its high half, 0, purpose}. So the bits that become new keys never also
/// turn up in a draw.
enum class Purpose : std::uint32_t { draw, fold_in, split };

}  // namespace kiln::detail::philox
