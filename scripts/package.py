"""Packs the program in MUSTER_BIN as a .deb, a tarball and an OCI image, beside the chart."""

import argparse
import gzip
import hashlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SUMMARY = "GPU batch control plane for Kubernetes"
# The account that other small images call nonroot. Any other works too.
IMAGE_USER = 65532
C_LIBRARY = re.compile(r"ld-linux|lib(c|m|dl|rt|pthread|resolv)\.so")
OCI = "application/vnd.oci.image"
OCI_ARCHITECTURES = {"ppc64el": "ppc64le"}


def output_of(*command: str | Path, cwd: Path | None = None) -> str:
    return subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, text=True, check=True).stdout


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def archive(folder: Path, prefix: str = "") -> bytes:
    """A tar file that is the same for the same files, whoever makes it and when."""

    def plain(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid = entry.gid = entry.mtime = 0
        entry.uname = entry.gname = ""
        return entry

    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for path in sorted(folder.iterdir()):
            tar.add(path, prefix + path.name, filter=plain)
    return packed.getvalue()


def compressed(data: bytes) -> bytes:
    return gzip.compress(data, compresslevel=6, mtime=0)


def digest(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def debian_package_of(file: Path) -> str:
    # dpkg knows a file by the path that its package gave, which may be with /usr or without.
    real = str(file.resolve())
    for path in (real, real.removeprefix("/usr")):
        found = subprocess.run(["dpkg-query", "-S", path], capture_output=True, text=True)
        if found.returncode == 0:
            return found.stdout.split(":")[0]
    sys.exit(f"{file} is from no Debian package, so its licence is unknown")


class Packer:
    def __init__(self, program: Path, scratch: Path, out: Path) -> None:
        self.scratch = scratch
        self.out = out
        self.program = scratch / "muster"
        output_of("strip", "-o", self.program, program)
        self.version = json.loads(output_of(self.program, "version", "-ojson"))["version"]
        self.architecture = output_of("dpkg", "--print-architecture").strip()
        self.libraries = [Path(each) for each in re.findall(r"/\S+", output_of("ldd", program))]
        self.packages = {library: debian_package_of(library) for library in self.libraries}

    def lay_out(self, prefix: Path) -> None:
        """What `cmake --install` puts there."""
        copy(self.program, prefix / "bin/muster")
        (prefix / "bin/kubectl-muster").symlink_to("muster")
        for name in ("examples", "docs"):
            shutil.copytree(ROOT / name, prefix / "share/muster" / name)
        self.credit_the_program(prefix)

    def credit_the_program(self, prefix: Path) -> None:
        folder = prefix / "share/doc/muster"
        copy(ROOT / "LICENSE", folder / "copyright")
        write(folder / "dashboard-licenses.txt", output_of(self.program, "dashboard", "--licenses"))

    def credit(self, packages: set[str], prefix: Path) -> None:
        for package in packages:
            name = Path("share/doc", package, "copyright")
            copy("/usr" / name, prefix / name)

    def deb(self) -> None:
        root = self.scratch / "deb"
        self.lay_out(root / "usr")
        write(self.scratch / "debian/control", "")
        needs = output_of("dpkg-shlibdeps", "-O", self.program, cwd=self.scratch)
        fields = {
            "Package": "muster",
            "Version": self.version,
            "Architecture": self.architecture,
            "Maintainer": "The muster project",
            "Section": "admin",
            "Priority": "optional",
            "Depends": needs.strip().removeprefix("shlibs:Depends=") + ", ca-certificates",
            "Description": SUMMARY,
        }
        write(root / "DEBIAN/control", "".join(f"{k}: {v}\n" for k, v in fields.items()))
        file = self.out / f"muster_{self.version}_{self.architecture}.deb"
        output_of("dpkg-deb", "--root-owner-group", "-Zgzip", "-z6", "--build", root, file)

    def tarball(self) -> None:
        """It brings its libraries, all but the C library."""
        root = self.scratch / "tarball"
        self.lay_out(root)
        own = [each for each in self.libraries if not C_LIBRARY.match(each.name)]
        for library in own:
            copy(library, root / "lib/muster" / library.name)
        self.credit({self.packages[each] for each in own}, root)
        # Unlike the newer RUNPATH, an RPATH also serves the libraries' own libraries.
        search = "$ORIGIN/../lib/muster"
        output_of("patchelf", "--force-rpath", "--set-rpath", search, root / "bin/muster")
        name = f"muster-{self.version}-linux-{self.architecture}"
        (self.out / f"{name}.tar.gz").write_bytes(compressed(archive(root, name + "/")))

    def image_root(self) -> Path:
        root = self.scratch / "root"
        copy(self.program, root / "usr/bin/muster")
        for file in [*self.libraries, Path("/etc/ssl/certs/ca-certificates.crt")]:
            copy(file, root / file.relative_to("/"))
        packages = {*self.packages.values(), "ca-certificates"}
        self.credit(packages, root / "usr")
        self.credit_the_program(root / "usr")
        # Vulnerability scanners read these two.
        copy(Path("/etc/os-release"), root / "etc/os-release")
        write(root / "var/lib/dpkg/status", output_of("dpkg-query", "-s", *sorted(packages)))
        write(root / "etc/passwd", f"muster:x:{IMAGE_USER}:{IMAGE_USER}::/:/sbin/nologin\n")
        write(root / "etc/group", f"muster:x:{IMAGE_USER}:\n")
        write(root / "etc/nsswitch.conf", "hosts: files dns\n")
        return root

    def image(self) -> None:
        layout = self.scratch / "image"
        (layout / "blobs/sha256").mkdir(parents=True)

        def blob(kind: str, content: bytes | dict[str, Any]) -> dict[str, Any]:
            data = content if isinstance(content, bytes) else json.dumps(content).encode()
            (layout / path_of(digest(data))).write_bytes(data)
            return {"mediaType": f"{OCI}.{kind}", "digest": digest(data), "size": len(data)}

        def path_of(name: str) -> str:
            return "blobs/" + name.replace(":", "/")

        files = archive(self.image_root())
        layer = blob("layer.v1.tar+gzip", compressed(files))
        settings = {
            "architecture": OCI_ARCHITECTURES.get(self.architecture, self.architecture),
            "os": "linux",
            "config": {"User": f"{IMAGE_USER}:{IMAGE_USER}", "Entrypoint": ["/usr/bin/muster"]},
            "rootfs": {"type": "layers", "diff_ids": [digest(files)]},
        }
        config = blob("config.v1+json", settings)
        header = {"schemaVersion": 2, "mediaType": f"{OCI}.manifest.v1+json"}
        manifest = blob("manifest.v1+json", header | {"config": config, "layers": [layer]})
        manifest["annotations"] = {"org.opencontainers.image.ref.name": self.version}
        write(layout / "index.json", json.dumps({"schemaVersion": 2, "manifests": [manifest]}))
        write(layout / "oci-layout", json.dumps({"imageLayoutVersion": "1.0.0"}))
        for_docker = {
            "Config": path_of(config["digest"]),
            "Layers": [path_of(layer["digest"])],
            "RepoTags": [f"muster:{self.version}"],
        }
        write(layout / "manifest.json", json.dumps([for_docker]))
        name = f"muster-{self.version}-image-{self.architecture}.tar"
        (self.out / name).write_bytes(archive(layout))

    def chart(self) -> None:
        versions = (f"--version={self.version}", f"--app-version={self.version}")
        helm = os.environ["HELM"]
        output_of(helm, "package", ROOT / "charts/muster", *versions, f"--destination={self.out}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the packages go")
    out = parser.parse_args().folder.absolute()
    os.umask(0o022)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        packer = Packer(Path(os.environ["MUSTER_BIN"]), Path(scratch), out)
        for step in (packer.deb, packer.tarball, packer.image, packer.chart):
            print(f"==> Packing the {step.__name__}", file=sys.stderr)
            step()
    print(*sorted(out.glob(f"muster?{packer.version}*")), sep="\n")


if __name__ == "__main__":
    main()
