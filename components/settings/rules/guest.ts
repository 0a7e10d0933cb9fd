import { allGiven, allGroups, groupSettings } from "../group-settings";
import { LARGEST_SOURCES_KIB } from "../guest";
import type { Problem } from "../problems";
import type { Settings } from "../schema";

export function* guestRules(settings: Settings): Iterable<Problem> {
  for (const [section, { files, commands, cloudConfig }] of allGiven(settings, "guest")) {
    const paths = files.map(({ path }) => path);
    for (const [index, path] of paths.entries()) {
      if (paths.indexOf(path) < index)
        yield { path: `${section}.files[${index}].path`, value: path, fix: "list each file once" };
    }
    const texts = [...files.map(({ content = "", source = "" }) => content + atob(source)), ...commands];
    if (!settings.proxy && /https?_proxy"?\s*[=:]|Acquire::https?::Proxy/i.test(JSON.stringify([texts, cloudConfig]))) {
      const fix =
        "a proxy that is set up this way reaches neither kubestead's downloads nor Kubernetes; set proxy.http";
      yield { path: section, warning: true, fix };
    }
  }

  for (const [path, { guest, extraDisks }] of allGroups(settings)) {
    const { files } = groupSettings(settings, { path }).guest;
    if (
      files.reduce((sum, { source = "" }) => sum + Buffer.byteLength(source, "base64"), 0) >
      LARGEST_SOURCES_KIB * 1024
    ) {
      const fix = `the limit for all sources of a machine is ${LARGEST_SOURCES_KIB} KiB; have large files downloaded instead`;
      yield { path: guest ? `${path}.guest.files` : "guest.files", fix };
    }
    const mounts = extraDisks.map(({ mount }) => mount);
    for (const [index, value] of mounts.entries()) {
      const isCovering = value && mounts.slice(0, index).some((other) => `${other}/`.startsWith(`${value}/`));
      const fix = "it would hide an earlier disk; give each a folder of its own";
      if (isCovering) yield { path: `${path}.extraDisks[${index}].mount`, value, fix };
    }
  }
}
