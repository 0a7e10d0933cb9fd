import { quote } from "shlex";

/** What a package's installation does. */
export const ASKS_FOR_REBOOT = "touch /run/reboot-required";
export const ASKS_FOR_NOTHING = "true";

/** A command that prints the installed version of the package below. */
export const PRINT_UPDATE = "dpkg-query --show --showformat '${Version}' lab-kernel";

/** A script, for root in a guest, after which apt has this version of a real package to upgrade to. */
export function offerUpdate(version: number, postinst: string): string {
  return `set -e
mkdir -p /srv/updates/package/DEBIAN && cd /srv/updates
build() {
  printf 'Package: lab-kernel\\nVersion: %s\\nArchitecture: all\\nMaintainer: lab\\nDescription: lab\\n' "$1" >package/DEBIAN/control
  printf '#!/bin/sh\\n%s\\n' "$2" >package/DEBIAN/postinst
  chmod 755 package/DEBIAN/postinst
  dpkg-deb --build package "$1.deb"
}
[ -e 0.deb ] || { build 0 true && dpkg --install 0.deb; }
build ${version} ${quote(postinst)}
{
  cat package/DEBIAN/control
  echo Filename: ./${version}.deb
  echo Size: $(stat --format %s ${version}.deb)
  echo SHA256: $(sha256sum ${version}.deb | cut -d ' ' -f 1)
} >Packages
echo 'deb [trusted=yes] file:/srv/updates ./' >/etc/apt/sources.list.d/updates.list`;
}
