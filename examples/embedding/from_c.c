/* Calls a kernel from C: asks for the size of its result, makes room, and calls. */
#include <stdio.h>
#include <stdlib.h>

#include "signals.kiln.h"

static void require(int status) {
  if (status == KILN_OK) return;
  fprintf(stderr, "%s\n", signals_last_error());
  exit(EXIT_FAILURE);
}

int main(void) {
  const float readings[] = {0.5F, 3, 1, 7.5F, 2};
  const float threshold = 1.5F;

  int64_t count = 0;
  require(signals_peaks_sizes(readings, 5, threshold, &count));
  float* peaks = malloc((size_t)count * sizeof *peaks);
  require(signals_peaks(readings, 5, threshold, peaks, count));

  for (int64_t i = 0; i < count; ++i) printf("%g\n", peaks[i]);
  free(peaks);
  return EXIT_SUCCESS;
}
