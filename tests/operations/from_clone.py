"""`cmake --install` from a clone. It builds everything again, so `./dev test --from-clone` alone runs it."""

import shutil

from harness import WithCluster
from processes import ROOT, output_of


class FromClone(WithCluster):
    def test_it_proxies_as_a_user_who_is_not_root(self) -> None:
        clone, prefix = self.folder / "clone", self.folder / "prefix"
        output_of(["git", "clone", "--quiet", ROOT.as_uri(), str(clone)])
        output_of([str(clone / "dev"), "build"])
        output_of(["cmake", "--install", str(clone / "build"), "--prefix", str(prefix)])
        shutil.rmtree(clone)
        self.assert_installed(prefix)
