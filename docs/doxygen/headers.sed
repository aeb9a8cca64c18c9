# Each header opens with a plain comment. This makes Doxygen take that as the description of the file.
1,/^#pragma once/ s|^//|///|
1 s|^///|/// @file|
1 s|@file|&\n///|

# A header's name in a comment, such as <cmath>, is no HTML tag.
\|///| s|(\s)(<[a-z_/.]+>)|\1`\2`|g

# Specialisations of the standard library's templates are not for the reader.
/^struct std::.*\{\};$/ s/.*/struct HiddenFromReference {};/
/^struct std::/ s/^struct std::.*\{$/struct HiddenFromReference {/

# A kernel's calls are those of its base class, so that class is shown although it lies in `detail`.
\|^/// The calls of a kernel|,\|^\}  // namespace detail| {
  s|^/// The calls of a kernel|}\n&|
  s|^\}  // namespace detail||
  s/^(template <class Self, class Signature>|class Callable;)//
  s/^class Callable<.*>/class Callable/
}
s/detail::Callable/Callable/
