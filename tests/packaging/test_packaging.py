"""Gets kiln in each of the four ways, and builds a project outside the checkout with it.

KILN_BUILD is the build folder to install from. KILN_SECOND_CXX, if set, compiles the copies built from source.
"""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["KILN_BUILD"])
JOBS = str(len(os.sched_getaffinity(0)))


class Consumer(unittest.TestCase):
    root: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.root = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="kiln-")))

    def setUp(self) -> None:
        # Each test gets the same path, which Meson writes into sources. ccache then serves the second build of kiln.
        self.folder = self.root / "test"
        self.folder.mkdir()
        self.addCleanup(shutil.rmtree, self.folder)
        self.project = shutil.copytree(Path(__file__).parent / "project", self.folder / "project")
        # Meson points this at the build folder, where it would hide a library that the installed ones cannot find.
        self.environment = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
        self.environment["KILN_CACHE_DIR"] = str(self.folder / "cache")

    def output_of(self, *command: str | Path, **environment: str) -> str:
        done = subprocess.run(
            command, cwd=self.project, env=self.environment | environment, capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, 0, f"{command}\n{done.stdout[-4000:]}{done.stderr[-4000:]}")
        return done.stdout

    def install_and_move(self) -> Path:
        """Gives the prefix, which is no longer where it was installed."""
        self.output_of("meson", "install", "-C", BUILD, "--no-rebuild", "--quiet", "--destdir", self.folder / "stage")
        prefix = next((self.folder / "stage").rglob("include")).parent.rename(self.folder / "moved")
        self.environment["PKG_CONFIG_PATH"] = str(next(prefix.rglob("pkgconfig")))
        return prefix

    def build_with_meson(self, *options: str) -> Path:
        self.output_of("meson", "setup", "build", "--buildtype=plain", *options)
        self.output_of("ninja", "-C", "build", "-j", JOBS)
        return self.project / "build"

    def check_programs(self, build: Path) -> None:
        self.assertEqual(self.output_of(build / "specialised"), "109\n")
        self.assertEqual(self.output_of(build / "shipped", PATH="", CXX="missing"), "109\n")
        libraries = self.output_of("ldd", build / "shipped")
        self.assertNotRegex(libraries, r"nvrtc|libcuda|boost|libkiln\.|kiln-staging|kiln-generator|not found")


class Installed(Consumer):
    def test_readme_program_builds_with_pkg_config(self) -> None:
        self.install_and_move()
        readme = (CHECKOUT / "README.md").read_text(encoding="utf-8")
        program = re.findall(r"```cpp\n(.*?)```", readme, re.DOTALL)[0]
        (self.project / "main.cpp").write_text(program)
        flags = shlex.split(self.output_of("pkg-config", "--cflags", "--libs", "kiln"))
        self.output_of("g++", "-std=c++20", "main.cpp", *flags)
        self.assertEqual(self.output_of("./a.out").splitlines(), re.findall(r"// Prints (.*)", program))

    def test_the_embedding_pages_three_files_build_in_an_empty_folder(self) -> None:
        self.install_and_move()
        self.project = self.folder / "empty"
        self.project.mkdir()
        page = (CHECKOUT / "docs/embedding.md").read_text(encoding="utf-8")
        files = re.findall(r"```(?:cpp|meson)\n((?://|#) (\S+)\n.*?)```", page, re.DOTALL)
        self.assertEqual(len(files), page.count("```cpp") + 1)
        for text, name in files:
            (self.project / name).write_text(text)
        self.assertEqual(self.output_of(self.build_with_meson() / "app"), "32\n")

    def test_meson_uses_a_moved_prefix_and_rebuilds_only_after_an_edit(self) -> None:
        self.install_and_move()
        build = self.build_with_meson()
        self.check_programs(build)
        self.assertIn("no work to do", self.output_of("ninja", "-C", build))

        kernel = self.project / "pick.hpp"
        kernel.write_text(kernel.read_text().replace("+ 100", "+ 200"))
        self.output_of("ninja", "-C", build, "shipped")
        self.assertEqual(self.output_of(build / "shipped"), "209\n")

    def test_cmake_uses_a_moved_prefix_and_generates_the_same_bytes_as_elsewhere(self) -> None:
        prefix = self.install_and_move()
        build = self.folder / "a build"
        self.output_of("cmake", "-B", build, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.output_of("ninja", "-C", build, "-j", JOBS)
        self.check_programs(build)
        self.assertIn("no work to do", self.output_of("ninja", "-C", build))

        # CMake names sources by their full paths. This generator has another path, optimisation and cache.
        flags = shlex.split(self.output_of("pkg-config", "--cflags", "--libs", "kiln-generator"))
        self.output_of("g++", "-std=c++20", "-O1", "kernels.cpp", *flags)
        names = ["kernels.kiln.hpp", "kernels.kiln.cpp"]
        self.output_of("./a.out", "--header", names[0], "--source", names[1], KILN_CACHE_DIR=str(self.folder / "other"))
        for name in names:
            same = (self.project / name).read_bytes() == (build / "shipped.kiln" / name).read_bytes()
            self.assertTrue(same, f"{name} differs")

    def test_cmake_takes_keywords_too_and_finds_headers_under_another_prefix(self) -> None:
        prefix = self.install_and_move()
        elsewhere = self.folder / "elsewhere"
        for header in ["boost/hana.hpp", "range/v3/range/concepts.hpp"]:
            (elsewhere / "include" / header).parent.mkdir(parents=True)
            (elsewhere / "include" / header).touch()
        options = [f"-DCMAKE_PREFIX_PATH={prefix};{elsewhere}", "-DLINK_FORM=PRIVATE"]
        self.output_of("cmake", "-B", "build", "-G", "Ninja", *options)
        commands = self.output_of("ninja", "-C", "build", "-t", "commands", "specialised")
        self.assertIn(str(elsewhere / "include"), commands)

    def test_cmake_has_a_target_for_mpi(self) -> None:
        prefix = self.install_and_move()
        if not any(prefix.rglob("libkiln-mpi.so")):
            self.skipTest("it needs Open MPI")
        self.output_of("cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.output_of("ninja", "-C", "build", "ranks")
        self.assertIn("libkiln-mpi", self.output_of("ldd", "build/ranks"))


@unittest.skipUnless((CHECKOUT / ".git").exists(), "this copy of kiln is not a git repository")
class FromSource(Consumer):
    def build_as_subproject(self, kind: str, source: str) -> Path:
        # One folder name for both kinds lets ccache serve the second build.
        (self.project / "subprojects").mkdir(exist_ok=True)
        (self.project / "subprojects/kiln.wrap").write_text(
            f"[wrap-{kind}]\ndirectory = kiln-0.1.0\n{source}\n"
            "[provide]\ndependency_names = kiln, kiln-generator, kiln-runtime\n"
        )
        if compiler := os.environ.get("KILN_SECOND_CXX"):
            self.environment["CXX"] = f"ccache {compiler}"
        return self.build_with_meson("--force-fallback-for=kiln", "-Dkiln:werror=true")

    def test_the_archive_is_a_subproject(self) -> None:
        self.output_of("meson", "dist", "-C", BUILD, "--no-tests", "--allow-dirty", "--formats", "gztar")
        cache = self.project / "subprojects/packagefiles"
        cache.mkdir(parents=True)
        archive = Path(shutil.copy(next((BUILD / "meson-dist").glob("*.tar.gz")), cache))
        digest = hashlib.sha256(archive.read_bytes()).hexdigest()
        self.check_programs(
            self.build_as_subproject("file", f"source_filename = {archive.name}\nsource_hash = {digest}")
        )

    def test_a_wrap_clones_the_repository(self) -> None:
        self.check_programs(self.build_as_subproject("git", f"url = {CHECKOUT.as_uri()}\nrevision = head"))


if __name__ == "__main__":
    unittest.main(verbosity=2)
