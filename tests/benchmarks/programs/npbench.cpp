#include "examples/npbench/dense.hpp"
#include "examples/npbench/learning.hpp"
#include "examples/npbench/simulations.hpp"
#include "examples/npbench/solvers.hpp"
#include "examples/npbench/stencils.hpp"
#include "examples/npbench/sweeps.hpp"
#include "tests/benchmarks/programs/programs.hpp"

namespace kiln::bench {

void add_npbench(Programs& programs) {
  programs.add("adi", npbench::adi);
  programs.add("atax", npbench::atax);
  programs.add("cavity_flow", npbench::cavity_flow);
  programs.add("cholesky", npbench::cholesky);
  programs.add("compute", npbench::compute);
  programs.add("conv2d", npbench::conv2d);
  programs.add("covariance", npbench::covariance);
  programs.add("deriche", npbench::deriche);
  programs.add("durbin", npbench::durbin);
  programs.add("fdtd_2d", npbench::fdtd_2d);
  programs.add("floyd_warshall", npbench::floyd_warshall);
  programs.add("gemver", npbench::gemver);
  programs.add("go_fast", npbench::go_fast);
  programs.add("hdiff", npbench::hdiff);
  programs.add("heat_3d", npbench::heat_3d);
  programs.add("jacobi_2d", npbench::jacobi_2d);
  programs.add("lu", npbench::lu);
  programs.add("mandelbrot1", npbench::mandelbrot1);
  programs.add("mlp", npbench::mlp);
  programs.add("nbody", npbench::nbody);
  programs.add("seidel_2d", npbench::seidel_2d);
  programs.add("softmax", npbench::softmax);
  programs.add("trisolv", npbench::trisolv);
  programs.add("vadv", npbench::vadv);
}

}  // namespace kiln::bench
