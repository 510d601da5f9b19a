"""The .deb, unpacked into a folder, so that the machine is left as it was."""

from harness import WithCluster
from processes import ROOT, output_of


class Package(WithCluster):
    def test_it_proxies_as_a_user_who_is_not_root(self) -> None:
        package = str(max((ROOT / "build").glob("tidemark_*.deb"), key=lambda file: file.stat().st_mtime))
        self.assertIn("libssl3", output_of(["dpkg-deb", "--field", package, "Depends"]))
        output_of(["apt-get", "install", "--simulate", package])
        output_of(["dpkg-deb", "--extract", package, str(self.folder)])
        self.assert_installed(self.folder / "usr")
