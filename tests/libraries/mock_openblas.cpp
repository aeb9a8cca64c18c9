// An OpenBLAS that claims the kernels which `OPENBLAS_CORETYPE` names. Its product is all -1, to show that it ran.
#include <algorithm>
#include <cstdlib>

extern "C" const char* openblas_get_corename() { return std::getenv("OPENBLAS_CORETYPE"); }

extern "C" void cblas_sgemm(int /*order*/, int /*op_a*/, int /*op_b*/, int m, int n, int /*k*/, float /*alpha*/,
                            const float* /*a*/, int /*lda*/, const float* /*b*/, int /*ldb*/, float /*beta*/, float* c,
                            int /*ldc*/) {
  std::fill_n(c, m * n, -1.0F);
}
