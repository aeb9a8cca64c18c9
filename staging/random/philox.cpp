// The generator, and the making of keys. <kiln/random.hpp> has the same on plain numbers, for the host.
//
// Philox takes a counter of four words through ten rounds. A round multiplies two of the words by constants. The low
// halves of the products become two of the next words. The high halves, XORed with the other two words and with the
// key, become the rest. Between rounds the key grows by a constant.
#include "staging/random/philox.hpp"

#include <kiln/detail/trace_random.hpp>

#include "staging/trace/builder.hpp"

namespace kiln::trace::random {
namespace {

Values scrambled(const ir::Builder& b, Values counter, Values key) {
  using detail::philox::key_steps, detail::philox::multipliers;
  const auto product = [&](Value word, std::uint32_t multiplier) {
    return b.times(widened(b, word), b.graph().constant(ScalarType::u64, multiplier));
  };
  const auto mixed = [&](Value wide, Value word, Value key_word) {
    return b.apply(Op::bit_xor, {high_word(b, wide), b.apply(Op::bit_xor, {word, key_word})});
  };
  for (int round = 0; round < detail::philox::rounds; ++round) {
    const Value first = product(counter[0], multipliers[0]);
    const Value second = product(counter[2], multipliers[1]);
    counter = {mixed(second, counter[1], key[0]), low_word(b, second), mixed(first, counter[3], key[1]),
               low_word(b, first)};
    for (std::size_t k = 0; k < key.size(); ++k) {
      key[k] = b.plus(key[k], b.graph().constant(ScalarType::u32, key_steps[k]));
    }
  }
  return counter;
}

/// The low and the high word of an integer, once it has been extended to 64 bits.
Values words_of(const ir::Builder& b, Value number) {
  const Value wide = b.cast(ScalarType::i64, number);
  return {low_word(b, wide), high_word(b, wide)};
}

}  // namespace

Values random_block(const ir::Builder& b, const Values& key, detail::philox::Purpose purpose, Value number) {
  const Value tag = b.graph().constant(ScalarType::u32, static_cast<ir::Bits>(purpose));
  return scrambled(b, joined(words_of(b, number), {b.zero(ScalarType::u32), tag}), key);
}

Staged philox_block(const Staged& counter, const Staged& key, Location where) {
  const Builder b("philox", where);
  const Values words = b.open(counter).fields;
  return b.wrap_element(scrambled(b, words, b.open(key).fields));
}

Staged key_from_seed(const Staged& seed, Location where) {
  const Builder b("random::key", where);
  return b.wrap_element(words_of(b, b.open_scalar(seed)));
}

Staged derived_key(const Staged& key, detail::philox::Purpose purpose, const Staged& number, Location where) {
  const Builder b(purpose == detail::philox::Purpose::split ? "random::split" : "random::fold_in", where);
  const Values parent = b.open(key).fields;
  const Values block = random_block(b, parent, purpose, b.open_scalar(number));
  return b.wrap_element({block[0], block[1]});
}

}  // namespace kiln::trace::random
